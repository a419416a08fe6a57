//! The functions that apitrace 11.1 knows by their whole name, separated by spaces.

pub(super) const HIDDEN: &str = "\
    CGLGetCurrentContext ID3D11VideoProcessorEnumerator::CheckVideoProcessorFormat \
    IDirect3D8::CheckDeviceFormat IDirect3D8::EnumAdapterModes IDirect3D8::GetAdapterModeCount \
    IDirect3D8::GetDeviceCaps IDirect3D9::CheckDeviceFormat IDirect3D9::EnumAdapterModes \
    IDirect3D9::GetAdapterModeCount IDirect3D9::GetDeviceCaps IDirect3D9Ex::CheckDeviceFormat \
    IDirect3D9Ex::EnumAdapterModes IDirect3D9Ex::GetAdapterModeCount IDirect3D9Ex::GetDeviceCaps \
    IDirect3DDevice8::GetDeviceCaps IDirect3DDevice9::GetDeviceCaps \
    IDirect3DDevice9Ex::GetDeviceCaps eglGetConfigAttrib eglGetProcAddress eglQueryString \
    glGetString glGetStringi glIsAsyncMarkerSGIX glIsBuffer glIsBufferARB glIsBufferResidentNV \
    glIsEnabled glIsEnabledIndexedEXT glIsEnabledi glIsFenceAPPLE glIsFenceNV glIsFramebuffer \
    glIsFramebufferEXT glIsList glIsNameAMD glIsNamedBufferResidentNV glIsNamedStringARB \
    glIsObjectBufferATI glIsOcclusionQueryNV glIsProgram glIsProgramARB glIsProgramNV \
    glIsProgramPipeline glIsQuery glIsQueryARB glIsRenderbuffer glIsRenderbufferEXT glIsSampler \
    glIsShader glIsSync glIsTexture glIsTextureEXT glIsTransformFeedback glIsTransformFeedbackNV \
    glIsVariantEnabledEXT glIsVertexArray glIsVertexArrayAPPLE glIsVertexAttribEnabledAPPLE \
    glXGetClientString glXGetConfig glXGetCurrentContext glXGetCurrentDisplay \
    glXGetCurrentDisplayEXT glXGetCurrentDrawable glXGetCurrentReadDrawable \
    glXGetCurrentReadDrawableSGI glXGetFBConfigAttrib glXGetFBConfigAttribSGIX glXGetProcAddress \
    glXGetProcAddressARB glXIsDirect glXQueryExtension glXQueryExtensionsString glXQueryVersion \
    wglDescribePixelFormat wglGetCurrentContext wglGetCurrentDC wglGetDefaultProcAddress \
    wglGetExtensionsStringARB wglGetExtensionsStringEXT wglGetPixelFormat \
    wglGetPixelFormatAttribivARB wglGetPixelFormatAttribivEXT wglGetProcAddress";

pub(super) const ENDS_FRAME: &str = "\
    CGLFlushDrawable IDirect3DDevice8::Present IDirect3DDevice9::GetRenderTargetData \
    IDirect3DDevice9::Present IDirect3DDevice9Ex::GetRenderTargetData \
    IDirect3DDevice9Ex::Present IDirect3DDevice9Ex::PresentEx IDirect3DSwapChain9::Present \
    IDirect3DSwapChain9Ex::Present eglSwapBuffers eglSwapBuffersWithDamageEXT \
    eglSwapBuffersWithDamageKHR glFrameTerminatorGREMEDY glXSwapBuffers glXSwapBuffersMscOML \
    wglSwapBuffers wglSwapLayerBuffers wglSwapMultipleBuffers";

pub(super) const SWITCHES_TARGET: &str = "\
    IDirect3DDevice8::SetRenderTarget IDirect3DDevice9::SetRenderTarget \
    IDirect3DDevice9Ex::SetRenderTarget";

pub(super) const DRAWS: &str = "\
    IDirect3DDevice2::DrawIndexedPrimitive IDirect3DDevice2::DrawPrimitive \
    IDirect3DDevice3::DrawIndexedPrimitive IDirect3DDevice3::DrawIndexedPrimitiveStrided \
    IDirect3DDevice3::DrawIndexedPrimitiveVB IDirect3DDevice3::DrawPrimitive \
    IDirect3DDevice3::DrawPrimitiveStrided IDirect3DDevice3::DrawPrimitiveVB \
    IDirect3DDevice7::Clear IDirect3DDevice7::DrawIndexedPrimitive \
    IDirect3DDevice7::DrawIndexedPrimitiveStrided IDirect3DDevice7::DrawIndexedPrimitiveVB \
    IDirect3DDevice7::DrawPrimitive IDirect3DDevice7::DrawPrimitiveStrided \
    IDirect3DDevice7::DrawPrimitiveVB IDirect3DDevice8::Clear \
    IDirect3DDevice8::DrawIndexedPrimitive IDirect3DDevice8::DrawIndexedPrimitiveUP \
    IDirect3DDevice8::DrawPrimitive IDirect3DDevice8::DrawPrimitiveUP \
    IDirect3DDevice8::DrawRectPatch IDirect3DDevice8::DrawTriPatch IDirect3DDevice9::Clear \
    IDirect3DDevice9::DrawIndexedPrimitive IDirect3DDevice9::DrawIndexedPrimitiveUP \
    IDirect3DDevice9::DrawPrimitive IDirect3DDevice9::DrawPrimitiveUP \
    IDirect3DDevice9::DrawRectPatch IDirect3DDevice9::DrawTriPatch IDirect3DDevice9Ex::Clear \
    IDirect3DDevice9Ex::DrawIndexedPrimitive IDirect3DDevice9Ex::DrawIndexedPrimitiveUP \
    IDirect3DDevice9Ex::DrawPrimitive IDirect3DDevice9Ex::DrawPrimitiveUP \
    IDirect3DDevice9Ex::DrawRectPatch IDirect3DDevice9Ex::DrawTriPatch IDirect3DViewport2::Clear \
    IDirect3DViewport3::Clear IDirect3DViewport3::Clear2 IDirect3DViewport::Clear";
