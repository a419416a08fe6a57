/// How to print. An option that belongs to one format has no effect on the others.
#[derive(Clone, Debug, Default)]
pub struct PrintOptions {
    pub(crate) color: bool,
}

impl PrintOptions {
    /// Each format's familiar text, without colour.
    pub fn new() -> Self {
        Self::default()
    }

    /// Colours the text with terminal codes.
    pub fn color(&mut self, color: bool) -> &mut Self {
        self.color = color;
        self
    }
}
