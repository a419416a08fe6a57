//! The reader's limits under the names that [`OpenOptions::set_limit`] takes.

use apitrace_fmt::Limits;

use crate::OpenOptions;

macro_rules! limits {
    ($($name:literal => $with:ident,)*) => {
        pub(super) const NAMES: &[&str] = &[$($name),*];

        pub(super) fn from_options(options: &OpenOptions) -> Limits {
            let mut limits = Limits::new();
            $(limits = options.limit($name).map_or(limits, |value| limits.$with(value));)*
            limits
        }

        pub(super) fn reword(error: &apitrace_fmt::Error) -> String {
            error.to_string()
                $(.replace(concat!("`", stringify!($with), "`"), concat!("`", $name, "`")))*
        }
    };
}

limits! {
    "depth" => depth,
    "record-bytes" => record_bytes,
    "elements" => elements,
    "parameters" => parameters,
    "pending-calls" => pending_calls,
    "signature-id" => signature_id,
    "table-bytes" => table_bytes,
    "chunk-bytes" => chunk_bytes,
    "decompressed-bytes" => decompressed_bytes,
}
