//! Turns the Rust examples of each page into one function, in which each can use those before it.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=../README.md\ncargo::rerun-if-changed=../docs");
    let mut pages = vec![Path::new("../README.md").to_owned()];
    for entry in fs::read_dir("../docs")?.chain(fs::read_dir("../docs/guides")?) {
        pages.extend(Some(entry?.path()).filter(|it| it.extension() == Some("md".as_ref())));
    }
    let mut source = String::from("const PAGES: &[Page] = &[\n");
    for path in pages {
        let text = fs::read_to_string(&path)?;
        let blocks = |language: &str| -> String {
            let fenced = text.split("```").skip(1).step_by(2);
            fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
        };
        let (examples, excerpts) = (blocks("rust"), blocks("rust excerpt"));
        let end = if examples.contains("fn main()") { "main()" } else { "Ok(())" };
        let run = format!("|| {{\n{examples}{end}\n}}");
        writeln!(source, "Page {{ path: {path:?}, excerpts: {excerpts:?}, run: {run} }},")?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("pages.rs"), source + "];\n")?)
}
