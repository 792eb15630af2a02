//! Runs operations that other crates define. Nothing checks what their kernels do, so these calls
//! are `unsafe`.

use super::{Engine, Input, Operation, Output, engine::check_sizes};
use crate::{Block, Result};

impl Engine {
    /// Runs your own operation on inputs from the host. The engine caches plans, so operations that
    /// compare equal must have the same plan.
    ///
    /// # Safety
    ///
    /// On these inputs, each kernel of the plan must stay within its buffers, and must not write to
    /// its inputs or tables. Each argument must have the kind and size of its parameter, which
    /// OpenCL cannot always check. With a processor's OpenCL driver, kernels run in this process
    /// and can corrupt its memory.
    pub unsafe fn call<O: Operation + Clone + PartialEq + 'static, T: Clone + Send + 'static>(
        &self,
        operation: &O,
        inputs: &[Input<'_>],
        output: &Output<'_, T>,
    ) -> Result<Vec<T>> {
        self.run(operation, inputs, output)
    }

    /// Runs any operation on raw bytes, and returns the bytes of its output. Its plan is not
    /// cached.
    ///
    /// # Safety
    ///
    /// The conditions of [`Engine::call`] apply. This crate's operations meet them if the inputs
    /// are valid, such as canonical elements.
    pub unsafe fn execute(&self, operation: &dyn Operation, inputs: &[&[u8]]) -> Result<Block> {
        let layout = operation.layout();
        self.check_tuning(operation)?;
        check_sizes(&layout, inputs.iter().map(|input| input.len()))?;
        let bytes = layout.output_bytes() as usize;
        let Some(context) = self.context() else {
            let mut output = Block::zeroed(bytes);
            return operation.run_on_host(inputs, &mut output).map(|()| output);
        };
        self.tuned_for(operation).with_fallback(|tuning| {
            let plan = operation.fitting_plan(tuning, self.device())?;
            context.run_once(plan, inputs, bytes, &mut |_| {})
        })
    }
}
