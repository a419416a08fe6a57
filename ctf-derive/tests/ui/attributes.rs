use ctf_writer::{CtfEvent, CtfStream, CtfType};

#[derive(CtfEvent)]
struct Unknown {
    #[ctf(bitz = 3)]
    field: u8,
}

#[derive(CtfEvent)]
struct Late {
    #[ctf(len = count)]
    data: Vec<u8>,
    count: u8,
}

#[derive(CtfEvent)]
struct Crooked {
    #[ctf(align = 24)]
    field: u8,
}

#[derive(CtfEvent)]
struct Twins {
    a: u8,
    #[ctf(name = "a")]
    b: u8,
}

#[derive(CtfType)]
#[ctf(transparent)]
struct Opaque(u8, u8);

#[derive(CtfEvent)]
struct First;

#[derive(CtfEvent)]
struct Second;

#[derive(CtfStream)]
enum Duplicate {
    First(First),
    #[ctf(id = 0)]
    Second(Second),
}

#[derive(CtfEvent)]
struct Undecided {
    #[ctf(display, debug)]
    field: u8,
}

#[derive(CtfEvent)]
#[ctf(rename_all = "Title Case")]
struct Titled;

#[derive(CtfStream)]
enum Mixed {
    First(First),
    Timeout,
}

fn main() {}
