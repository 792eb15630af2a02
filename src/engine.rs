use crate::{
    Result,
    device::{Backend, DeviceInfo, Inventory, Selector, Session},
    workloads::{Problem, Tuning},
};

/// An open device. It keeps built kernels and buffers from call to call.
pub struct Engine {
    info: DeviceInfo,
    /// `None` on `cpu`, where the reference libraries do the work.
    session: Option<Session>,
}

impl Engine {
    /// Opens the first there is of a CUDA card, an OpenCL card, another OpenCL device and `cpu`.
    pub fn best() -> Result<Self> {
        Self::open("all")
    }

    /// Opens `cuda`, `opencl`, `cuda:N`, `opencl:N` or `cpu`.
    pub fn open(selector: &str) -> Result<Self> {
        Self::on(Inventory::best(&selector.parse::<Selector>()?)?)
    }

    /// Opens the device with this id. Kernels are chosen by the rest of `info`.
    pub fn on(info: DeviceInfo) -> Result<Self> {
        let session = match info.id.backend {
            Backend::Cpu => None,
            _ => Some(Session::open(&info)?),
        };
        Ok(Self { info, session })
    }

    /// The device that it opened.
    pub fn device(&self) -> &DeviceInfo {
        &self.info
    }

    /// Solves a problem, for inputs that are valid and of the sizes that its layout gives.
    pub fn execute(
        &mut self,
        problem: &dyn Problem,
        tuning: &Tuning,
        inputs: &[&[u8]],
        output: &mut [u8],
    ) -> Result<()> {
        let Some(session) = &mut self.session else {
            problem.reference(inputs, output);
            return Ok(());
        };
        let mut plan = problem.fitting_plan(tuning, &self.info)?;
        plan.supply_keys(|| problem.keys(inputs));
        session.load_data(inputs, output.len())?;
        session.load_plan(&plan)?;
        session.run(1)?;
        session.read_output(output)
    }

    pub(crate) fn session(&mut self) -> Option<&mut Session> {
        self.session.as_mut()
    }
}
