//! What apitrace knows of a function by its name. None of this is in the file.

mod names;

use std::fmt;

/// What a function does, as far as apitrace's tools care.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Role {
    pub(crate) hidden: bool,
    ends_frame: bool,
    switches_target: bool,
    draws: bool,
}

impl Role {
    pub(crate) fn of(name: &str) -> Self {
        let listed = |list: &str| list.split(' ').any(|known| known == name);
        let (interface, method) = name.split_once("::").unwrap_or_default();
        let on = |interfaces: [&str; 2]| interfaces.contains(&interface.trim_end_matches(is_digit));
        let on_context = on(["ID3D10Device", "ID3D11DeviceContext"]);
        let on_swap_chain =
            ["IDXGISwapChain", "IDXGIDecodeSwapChain"].iter().any(|it| interface.starts_with(it));
        let checks = matches!(method, "CheckFormatSupport" | "CheckMultisampleQualityLevels");
        let ends_frame =
            listed(names::ENDS_FRAME) || on_swap_chain && method.starts_with("Present");
        Self {
            hidden: listed(names::HIDDEN) || checks && on(["ID3D10Device", "ID3D11Device"]),
            ends_frame,
            switches_target: ends_frame
                || listed(names::SWITCHES_TARGET)
                || without_vendor(name) == "glBindFramebuffer"
                || on_context && method.starts_with("OMSetRenderTargets"),
            draws: listed(names::DRAWS)
                || is_gl_draw(name)
                || on_context && (method.starts_with("Draw") || method == "ExecuteCommandList"),
        }
    }

    /// Whether it ends a frame, as `glXSwapBuffers` does.
    #[inline]
    #[must_use]
    pub fn ends_frame(self) -> bool {
        self.ends_frame
    }

    /// Whether it switches the render target. The end of a frame does too.
    #[inline]
    #[must_use]
    pub fn switches_target(self) -> bool {
        self.switches_target
    }

    /// Whether it draws or clears.
    #[inline]
    #[must_use]
    pub fn draws(self) -> bool {
        self.draws
    }
}

fn is_digit(c: char) -> bool {
    c.is_ascii_digit()
}

fn is_capital(c: char) -> bool {
    c.is_ascii_uppercase()
}

/// `name` without a suffix such as `EXT` or `3DFX`.
fn without_vendor(name: &str) -> &str {
    name.trim_end_matches(|c| is_capital(c) || is_digit(c))
}

fn is_gl_draw(name: &str) -> bool {
    let Some(name) = name.strip_prefix("gl") else { return false };
    let is_words = |text: &str| {
        text.chars().next().is_none_or(is_capital) && text.chars().all(|c| c.is_ascii_alphabetic())
    };
    let draws_vertices = name.split_once("Draw").is_some_and(|(before, after)| {
        let after = after.strip_prefix("Range").or(after.strip_prefix("Mesh")).unwrap_or(after);
        let after = after.strip_prefix("Arrays").or(after.strip_prefix("Elements"));
        is_words(before) && after.is_some_and(is_words)
    });
    let stem = without_vendor(name);
    let rectangle = stem.strip_prefix("Rect").map(|it| it.strip_suffix('v').unwrap_or(it));
    draws_vertices
        || matches!(rectangle, Some("d" | "f" | "i" | "s"))
        || stem.strip_prefix("DrawTransformFeedback").is_some_and(is_words)
        || stem == "EvalMesh" && name[stem.len()..].starts_with(is_digit)
        || ["CallList", "CallLists", "Clear", "End", "DrawPixels", "BlitFramebuffer"]
            .contains(&stem)
}

/// The family of graphics APIs that a trace uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Api {
    /// OpenGL through GLX, WGL or CGL.
    Gl,
    /// OpenGL, OpenGL ES or OpenVG through EGL.
    Egl,
    /// DirectX.
    DirectX,
}

impl Api {
    /// Returns the API that a function of this name belongs to, if the name shows it.
    pub(crate) fn of(name: &str) -> Option<Self> {
        let any = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        let word = |prefix| name.strip_prefix(prefix).is_some_and(|it| it.starts_with(is_capital));
        if any(&["glX", "CGL"]) || word("wgl") {
            Some(Self::Gl)
        } else if word("egl") {
            Some(Self::Egl)
        } else {
            any(&["Direct", "D3D", "Create"]).then_some(Self::DirectX)
        }
    }
}

/// Uses the same wording as `apitrace info`.
impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Gl => "OpenGL + GLX/WGL/CGL",
            Self::Egl => "OpenGL/GLES1/GLES2/VG + EGL",
            Self::DirectX => "DirectX",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_only(holds: fn(Role) -> bool, yes: &str, no: &str) {
        yes.split_whitespace().for_each(|name| assert!(holds(Role::of(name)), "{name}"));
        no.split_whitespace().for_each(|name| assert!(!holds(Role::of(name)), "{name}"));
    }

    #[test]
    fn names_give_roles() {
        assert_only(
            Role::draws,
            "glDrawArrays glMultiDrawElementsBaseVertex glDrawRangeElementsEXT glEnd glRectfv
             glEvalMesh2 glBlitFramebufferANGLE glDrawTransformFeedbackStreamInstanced
             ID3D11DeviceContext1::DrawIndexed IDirect3DDevice9::Clear",
            "glDrawBuffers glClearColor glEndList glEvalMesh glRect ID3D11Device::Draw gl",
        );
        assert_only(Role::ends_frame, "eglSwapBuffers IDXGISwapChainDWM::Present1", "glFlush");
        assert_only(
            Role::switches_target,
            "glBindFramebufferEXT glXSwapBuffers ID3D10Device1::OMSetRenderTargets",
            "glBindFramebuffers",
        );
        assert_only(|it| it.hidden, "glGetString ID3D11Device2::CheckFormatSupport", "glGetError");
    }
}
