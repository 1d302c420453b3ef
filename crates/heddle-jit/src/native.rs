//! Calls compiled functions. This is the only place where generated code is trusted.
#![allow(unsafe_code)]

use std::sync::Mutex;

use cranelift_jit::JITModule;
use cranelift_module::FuncId;
use heddle_model::code::{Code, FunctionId};
use heddle_model::machine::{Compiled, Frame, Records};

/// Takes the frame, the source state and the next output record; returns the next one after that.
type Entry = unsafe extern "C" fn(*mut u64, *const u64, *mut u64) -> *mut u64;

pub struct Native {
    entries: Vec<Entry>,
    state_words: usize,
    frame_words: usize,
    /// The words that one call may write, from the next output record on.
    output_words: usize,
    /// The compiled code points into these.
    _tables: Box<[u64]>,
    module: Mutex<Option<JITModule>>,
}

impl Native {
    pub(crate) fn new(code: &Code, module: JITModule, ids: &[FuncId], tables: Box<[u64]>) -> Self {
        let entries = ids.iter().map(|&id| {
            // SAFETY: every function was defined with the signature of `Entry`, in the platform's
            // calling convention, and the module keeps it executable until `self` is dropped.
            unsafe { std::mem::transmute::<*const u8, Entry>(module.get_finalized_function(id)) }
        });
        Self {
            entries: entries.collect(),
            state_words: code.state_words,
            frame_words: code.frame.words,
            output_words: (code.most_records + 1) * (code.state_words + 1),
            _tables: tables,
            module: Mutex::new(Some(module)),
        }
    }
}

impl Compiled for Native {
    #[inline]
    fn call(&self, function: FunctionId, source: &[u64], frame: &mut Frame, records: &mut Records) {
        let output = &mut records.words[records.used..][..self.output_words];
        assert!(source.len() == self.state_words && frame.words.len() == self.frame_words);
        let (entry, start) = (self.entries[function.0 as usize], output.as_mut_ptr());
        // SAFETY: the three buffers have the sizes that the code was generated for, as checked
        // above. The generator keeps each access within its field and emits no more than
        // `most_records`; the interpreter checks both on the same code in every test.
        let end = unsafe { entry(frame.words.as_mut_ptr(), source.as_ptr(), start) };
        records.used += (end.addr() - start.addr()) / size_of::<u64>();
    }
}

impl Drop for Native {
    fn drop(&mut self) {
        if let Some(module) = self.module.get_mut().ok().and_then(Option::take) {
            // SAFETY: the only pointers into the module are `entries`, and `&mut self` shows that
            // no call is running.
            unsafe { module.free_memory() };
        }
    }
}
