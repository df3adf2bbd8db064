//! The functions for graphs. Stream capture is the only supported way to create a graph.

use std::ffi::c_int;

use super::Out;
use super::handles::{Handle, Handles};
use super::streams::STREAMS;
use crate::platform::{self, INVALID_HANDLE, INVALID_VALUE, Object, require};

/// The captured graphs. Each entry holds the platform's executable graph until
/// `hipGraphInstantiateWithFlags` moves that graph to `READY`.
static CAPTURED: Handles<Option<Object>> = Handles::new();
static READY: Handles = Handles::new();

export! {
    fn hipStreamBeginCapture(stream: Handle, mode: c_int) {
        require((0..=2).contains(&mode), INVALID_VALUE)?;
        platform::get()?.begin_capture(STREAMS.get(stream)?)
    }

    fn hipStreamEndCapture(stream: Handle, graph: Out<Handle>) {
        let stream = STREAMS.get(stream)?;
        graph.write(CAPTURED.add(Some(Object { raw: platform::get()?.end_capture(stream)?, ..stream })));
        Ok(())
    }

    fn hipGraphInstantiateWithFlags(ready: Out<Handle>, graph: Handle, flags: u64) {
        require(flags == 0, INVALID_VALUE)?;
        ready.write(READY.add(CAPTURED.get(graph)?.ok_or(INVALID_VALUE)?));
        CAPTURED.set(graph, None);
        Ok(())
    }

    fn hipGraphDestroy(graph: Handle) {
        CAPTURED.remove(graph)?.map_or(Ok(()), |graph| platform::get()?.destroy_graph(graph))
    }

    fn hipGraphLaunch(ready: Handle, stream: Handle) {
        let graph = READY.get(ready)?;
        let stream = STREAMS.get(stream)?;
        require(graph.device == stream.device, INVALID_HANDLE)?;
        // SAFETY: HIP requires the caller to keep the memory that the graph's steps use valid until
        // they have finished.
        unsafe { platform::get()?.launch_graph(graph, stream) }
    }

    fn hipGraphExecDestroy(ready: Handle) {
        platform::get()?.destroy_graph(READY.remove(ready)?)
    }
}
