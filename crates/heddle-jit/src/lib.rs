//! The successor interface in native code, compiled by Cranelift.

mod native;
mod translate;

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::FunctionBuilderContext;
use cranelift_jit::{ArenaMemoryProvider, JITBuilder, JITModule};
use cranelift_module::{FuncId, Module, ModuleReloc};
use heddle_model::code::Code;
use heddle_model::machine::{Compiled, Compiler};

pub use native::Native;

/// Calls are relative and reach only 2 GiB, and a search maps far more than that while the compiler
/// runs. So all the code goes into one stretch of address space, reserved at the start.
const CODE_SPACE: usize = 256 << 20;

#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    #[error("compilation was cancelled")]
    Cancelled,
    #[error("no native code for this model on this machine: {0}")]
    Unsupported(String),
}

fn unsupported(error: impl std::fmt::Debug) -> CompileError {
    CompileError::Unsupported(format!("{error:?}"))
}

pub struct Cranelift;

impl Compiler for Cranelift {
    fn compile(&self, code: &Code, threads: usize, cancelled: &AtomicBool) -> Option<Box<dyn Compiled>> {
        match compile(code, threads, cancelled) {
            Ok(native) => Some(Box::new(native)),
            Err(error) => {
                debug_assert!(matches!(error, CompileError::Cancelled), "{error}");
                None
            }
        }
    }
}

pub fn compile(code: &Code, threads: usize, cancelled: &AtomicBool) -> Result<Native, CompileError> {
    let isa = host()?;
    let mut builder = JITBuilder::with_isa(isa.clone(), cranelift_module::default_libcall_names());
    builder.memory_provider(Box::new(ArenaMemoryProvider::new_with_size(CODE_SPACE).map_err(unsupported)?));
    let mut module = JITModule::new(builder);
    let signature = translate::signature(&*isa);
    let declared =
        code.functions.iter().map(|_| module.declare_anonymous_function(&signature).map_err(unsupported));
    let ids: Vec<FuncId> = declared.collect::<Result<_, _>>()?;
    let tables: Box<[u64]> = code.tables.as_slice().into();

    // The longest functions go first, so that the threads finish together.
    let mut order: Vec<usize> = (0..ids.len()).collect();
    order.sort_by_key(|&index| std::cmp::Reverse(code.functions[index].operations.len()));
    let (next, module) = (AtomicUsize::new(0), Mutex::new(module));
    let work = || {
        let (mut context, mut scratch) = (cranelift_codegen::Context::new(), FunctionBuilderContext::new());
        while let Some(&index) = order.get(next.fetch_add(1, Ordering::Relaxed)) {
            if cancelled.load(Ordering::Relaxed) {
                return Err(CompileError::Cancelled);
            }
            context.clear();
            let unit = translate::Unit { code, tables: &tables, ids: &ids, isa: &*isa };
            unit.translate(&code.functions[index], &mut context.func, &mut scratch);
            context.compile(&*isa, &mut ControlPlane::default()).map_err(|error| unsupported(error.inner))?;
            let compiled = context.compiled_code().expect("compilation has just succeeded");
            let relocations = compiled.buffer.relocs().iter();
            let relocations: Vec<_> = relocations
                .map(|each| ModuleReloc::from_mach_reloc(each, &context.func, ids[index]))
                .collect();
            let mut module = module.lock().expect("no thread panics while defining a function");
            module
                .define_function_bytes(ids[index], 32, compiled.code_buffer(), &relocations)
                .map_err(unsupported)?;
        }
        Ok(())
    };
    std::thread::scope(|scope| {
        let helpers: Vec<_> = (1..threads.min(ids.len())).map(|_| scope.spawn(work)).collect();
        let own = work();
        helpers.into_iter().try_for_each(|helper| helper.join().map_err(unsupported)?).and(own)
    })?;
    let mut module = module.into_inner().map_err(|_| unsupported("a compiler thread failed"))?;
    module.finalize_definitions().map_err(unsupported)?;
    Ok(Native::new(code, module, &ids, tables))
}

fn host() -> Result<OwnedTargetIsa, CompileError> {
    let mut flags = settings::builder();
    let verify = if cfg!(debug_assertions) { "true" } else { "false" };
    let choices =
        [("opt_level", "none"), ("enable_verifier", verify), ("unwind_info", "false"), ("is_pic", "false")];
    for (name, value) in choices {
        flags.set(name, value).map_err(unsupported)?;
    }
    let isa = cranelift_native::builder()
        .map_err(unsupported)?
        .finish(settings::Flags::new(flags))
        .map_err(unsupported)?;
    if isa.pointer_bits() != 64 || cfg!(target_endian = "big") {
        return Err(unsupported("only 64-bit little-endian processors are supported"));
    }
    Ok(isa)
}
