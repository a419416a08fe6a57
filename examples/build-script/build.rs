//! Turns the schema into `$OUT_DIR/kernel.rs`.

fn main() -> Result<(), ctf_metadata::Error> {
    ctf_metadata::codegen::compile("kernel.tsdl")
}
