//! The lines of the text that are not calls: the header and the signatures.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use apitrace_fmt::{Bitmask, Enum, Function, Header, Struct, VERSION};

use super::json::{Json, Object, Parsed, unknown};
use super::{TEXT_VERSION, keys};

/// A signature, with the keys of its parameters or members.
pub(super) type Keyed<T> = (T, Vec<String>);
/// A signature, with the number for each of its names.
pub(super) type Labelled<T, N> = (T, HashMap<String, N>);

#[derive(Default)]
pub(super) struct Declarations {
    /// By name, and then by variant.
    functions: HashMap<String, HashMap<u64, Keyed<Function>>>,
    pub(super) structs: HashMap<u64, Keyed<Struct>>,
    pub(super) enums: HashMap<u64, Labelled<Enum, i64>>,
    pub(super) bitmasks: HashMap<u64, Labelled<Bitmask, u64>>,
}

impl Declarations {
    pub(super) fn add(&mut self, kind: &str, line: &mut Object<'_>) -> Parsed<()> {
        let names = |json: Json<'_>| json.list(|name| Ok(name.string()?.into_owned()));
        match kind {
            "function" => {
                let name = line.need("name", Json::string)?.into_owned();
                let variant = line.take("variant", Json::integer)?.unwrap_or(0);
                let parameters = line.need("parameters", names)?;
                let keyed = (Function::new(&name, &parameters), keys(&parameters));
                insert(self.functions.entry(name).or_default(), variant, keyed)
            }
            "struct" => {
                let (name, members) =
                    (line.need("name", Json::string)?, line.need("members", names)?);
                let keyed = (Struct::new(name, &members), keys(&members));
                insert(&mut self.structs, line.need("id", Json::integer)?, keyed)
            }
            "enum" => {
                insert(&mut self.enums, line.need("id", Json::integer)?, labels(line, Enum::new)?)
            }
            "bitmask" => insert(
                &mut self.bitmasks,
                line.need("id", Json::integer)?,
                labels(line, Bitmask::new)?,
            ),
            "apitrace" => Err("a second header".into()),
            _ => Err(format!(
                "kind: expected call, function, struct, enum or bitmask, found `{kind:.40}`"
            )),
        }
    }

    pub(super) fn function(&self, name: &str, variant: u64) -> Parsed<&Keyed<Function>> {
        let Some(variants) = self.functions.get(name) else {
            let what = "not declared by a line of kind `function`";
            return Err(unknown(what, name, self.functions.keys()));
        };
        variants.get(&variant).ok_or_else(|| format!("`{name}` has no variant {variant}"))
    }
}

/// The declaration whose id stands under the key `kind`.
pub(super) fn find<'a, T>(
    table: &'a HashMap<u64, T>,
    kind: &str,
    value: &mut Object<'_>,
) -> Parsed<&'a T> {
    let id = value.need(kind, Json::integer)?;
    table.get(&id).ok_or_else(|| format!("no line declares {kind} {id}"))
}

/// Adds a declaration. An identical repeat is allowed, since calls may be pasted in together with
/// their declarations.
fn insert<T: PartialEq>(table: &mut HashMap<u64, T>, id: u64, declared: T) -> Parsed<()> {
    match table.entry(id) {
        Entry::Vacant(entry) => _ = entry.insert(declared),
        Entry::Occupied(entry) if *entry.get() == declared => {}
        Entry::Occupied(_) => return Err("an earlier line declares this differently".into()),
    }
    Ok(())
}

fn labels<T, N: TryFrom<i128> + Copy>(
    line: &mut Object<'_>,
    new: impl FnOnce(Vec<(String, N)>) -> T,
) -> Parsed<Labelled<T, N>> {
    let label = |json: Json<'_>| {
        let [name, number] = json.pair()?;
        Ok((name.string()?.into_owned(), number.integer()?))
    };
    let listed = line.need("values", |json| json.list(label))?;
    let numbers = listed.iter().rev().cloned().collect();
    Ok((new(listed), numbers))
}

pub(super) fn header(line: &mut Object<'_>) -> Parsed<Header> {
    if line.take("kind", Json::string)?.is_none_or(|kind| kind != "apitrace") {
        return Err("expected the header that `convert --to jsonl --lossless` writes first".into());
    }
    let text_version: u64 = line.need("text_version", Json::integer)?;
    if text_version != TEXT_VERSION {
        return Err(format!("text_version: expected {TEXT_VERSION}, found {text_version}"));
    }
    let mut header = Header::new();
    match line.need("semantic_version", Json::integer)? {
        version @ ..=VERSION => header.set_semantic_version(version),
        version => return Err(format!("semantic_version: {version} is above {VERSION}")),
    };
    let property = |json: Json<'_>| {
        let [name, value] = json.pair()?;
        let name = Some(name.text()?).filter(|name| !name.is_empty()).ok_or("the name is empty")?;
        header.add_property(name, value.text()?);
        Ok(())
    };
    line.take("properties", |json| json.list(property))?;
    Ok(header)
}
