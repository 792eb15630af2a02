//! A workload or a rival, in a form that can be sent to a worker.

use std::{ops::Deref, sync::Arc};

use serde::{Deserialize, Serialize};

use super::find_workload;
use crate::{
    case::Workload,
    runtime::{Layout, Settings, Tuning},
    user::{Command, Custom, Fault, Formula, Rival, rival::ProblemSizes},
    workloads,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Handle {
    Named(String),
    Custom(Arc<Custom>),
    Command(Arc<Command>),
}

impl Deref for Handle {
    type Target = dyn Workload;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Named(name) => workloads::find(name).expect("only known names get a handle"),
            Self::Custom(custom) => &**custom,
            Self::Command(command) => &**command,
        }
    }
}

impl Handle {
    pub fn named(name: &str) -> Result<Self, String> {
        find_workload(name).map(|_| Self::Named(name.into()))
    }

    pub fn custom(&self) -> Option<&Custom> {
        if let Self::Custom(custom) = self { Some(custom) } else { None }
    }

    pub fn command(&self) -> Option<&Command> {
        if let Self::Command(command) = self { Some(command) } else { None }
    }

    pub fn rival(&self) -> Option<&Rival> {
        match self {
            Self::Named(_) => None,
            Self::Custom(custom) => custom.rival.as_ref(),
            Self::Command(command) => command.rival.as_ref(),
        }
    }

    /// The `name` that the config gives it.
    pub fn own_name(&self) -> Option<&str> {
        let of_bench = self.custom().map(|own| &own.name).or(self.command().map(|own| &own.name));
        self.rival().map(|rival| &*rival.name).or(of_bench?.as_deref())
    }

    /// The names of its parameters, and of its defines.
    pub(super) fn macro_names(&self) -> [&[String]; 2] {
        match self {
            Self::Named(_) => [&[], &[]],
            Self::Custom(custom) => [&custom.parameters, &custom.defines],
            Self::Command(command) => [&command.parameters, &command.defines],
        }
    }

    pub(super) fn constraints(&self) -> &[Formula] {
        match self {
            Self::Named(_) => &[],
            Self::Custom(custom) => &custom.declared.constraints,
            Self::Command(command) => &command.constraints,
        }
    }

    /// As `Workload::admits`, with the place of a fault in a user's table.
    pub(super) fn has_case(&self, settings: &Settings, tuning: &Tuning) -> Result<bool, Fault> {
        match self {
            Self::Named(_) => Ok(self.admits(settings, tuning)?),
            Self::Custom(custom) => custom.has_case(settings, tuning),
            Self::Command(command) => command.has_case(settings, tuning),
        }
    }

    /// The rival in a problem with this layout.
    pub(super) fn joining(&self, layout: &Layout) -> Self {
        let mut joined = self.clone();
        let rival = match &mut joined {
            Self::Named(_) => None,
            Self::Custom(custom) => Arc::make_mut(custom).rival.as_mut(),
            Self::Command(command) => Arc::make_mut(command).rival.as_mut(),
        };
        if let Some(rival) = rival {
            (rival.sizes, rival.buffers) = (ProblemSizes::of(layout), Vec::new());
        }
        joined
    }
}
