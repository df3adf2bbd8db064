//! The functions for streams and events. Each stream or event belongs to the device that was
//! current when it was created.

use std::ffi::{c_int, c_uint};

use super::handles::{Handle, Handles};
use super::{Out, devices};
use crate::platform::{self, INVALID_HANDLE, INVALID_VALUE, Object, require};

pub(super) static STREAMS: Handles = Handles::new();
static EVENTS: Handles = Handles::new();

export! {
    fn hipStreamCreateWithFlags(stream: Out<Handle>, flags: c_uint) {
        require(flags <= 1, INVALID_VALUE)?;
        let device = devices::current();
        let raw = platform::get()?.new_stream(device, flags)?;
        stream.write(STREAMS.add(Object { device, raw }));
        Ok(())
    }

    fn hipStreamDestroy(stream: Handle) {
        platform::get()?.destroy_stream(STREAMS.remove(stream)?)
    }

    fn hipStreamGetDevice(stream: Handle, device: Out<c_int>) {
        device.write(STREAMS.get(stream)?.device as c_int);
        Ok(())
    }

    fn hipStreamSynchronize(stream: Handle) {
        platform::get()?.synchronize(STREAMS.get(stream)?)
    }

    fn hipDeviceSynchronize() {
        let platform = platform::get()?;
        let device = devices::current();
        let mut streams = STREAMS.all().into_iter().filter(|stream| stream.device == device);
        streams.try_for_each(|stream| platform.synchronize(stream))
    }

    fn hipStreamQuery(stream: Handle) {
        platform::get()?.query(STREAMS.get(stream)?)
    }

    fn hipStreamWaitEvent(stream: Handle, event: Handle, flags: c_uint) {
        require(flags == 0, INVALID_VALUE)?;
        platform::get()?.wait_for(STREAMS.get(stream)?, EVENTS.get(event)?)
    }

    fn hipEventCreateWithFlags(event: Out<Handle>, flags: c_uint) {
        let device = devices::current();
        let raw = platform::get()?.new_event(device, flags)?;
        event.write(EVENTS.add(Object { device, raw }));
        Ok(())
    }

    fn hipEventRecord(event: Handle, stream: Handle) {
        let event = EVENTS.get(event)?;
        let stream = STREAMS.get(stream)?;
        require(event.device == stream.device, INVALID_HANDLE)?;
        platform::get()?.record(event, stream)
    }

    fn hipEventElapsedTime(milliseconds: Out<f32>, from: Handle, to: Handle) {
        let from = EVENTS.get(from)?;
        let to = EVENTS.get(to)?;
        require(from.device == to.device, INVALID_HANDLE)?;
        milliseconds.write(platform::get()?.elapsed(from, to)?);
        Ok(())
    }

    fn hipEventDestroy(event: Handle) {
        platform::get()?.destroy_event(EVENTS.remove(event)?)
    }
}
