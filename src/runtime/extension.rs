//! Runs operations that are not ours. Nothing checks what their kernels do, so that is `unsafe`.

use super::{Engine, Input, Operation, Output, engine::check_sizes};
use crate::{Block, Result};

impl Engine {
    /// Runs your own operation on host inputs. Equal operations must have the same plan, which is kept.
    ///
    /// # Safety
    ///
    /// On these inputs, each kernel of the plan must stay within its buffers and leave its inputs and
    /// tables as they are. Each argument must be of its parameter's kind and size, which OpenCL cannot
    /// always tell. On a processor's driver, kernels run in this process's memory.
    pub unsafe fn call<O: Operation + Clone + PartialEq + 'static, T: Clone + Send + 'static>(
        &self,
        operation: &O,
        inputs: &[Input<'_>],
        output: &Output<'_, T>,
    ) -> Result<Vec<T>> {
        self.run(operation, inputs, output)
    }

    /// Runs any operation from and to plain bytes, and plans it anew each time.
    ///
    /// # Safety
    ///
    /// As for [`Engine::call`]. Our own operations meet that for valid inputs, such as canonical elements.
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
