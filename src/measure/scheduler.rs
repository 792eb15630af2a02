//! Runs a problem on several cards at once, and on anything that shares hardware in turn.

use std::{thread, time::Duration};

use indexmap::IndexMap;

use super::{AnswerFile, Observer, Runner, protocol::Executor};
use crate::{
    Error, Result,
    config::ProblemCases,
    device::{Backend, DeviceInfo},
};

pub struct Scheduler<'a, E> {
    /// These go first and alone, since the cards' workers need the cores too, and several cards as
    /// one need all their members.
    alone: Vec<DeviceInfo>,
    /// The devices of each card, where there are several cards.
    cards: Vec<Vec<DeviceInfo>>,
    runners: Vec<Runner<'a, E>>,
}

impl<'a, E: Executor + Default + Send> Scheduler<'a, E> {
    pub fn new(first: Runner<'a, E>, devices: &[DeviceInfo]) -> Self {
        let is_card =
            |device: &DeviceInfo| !device.is_processor && device.id.backend != Backend::Multi;
        let mut cards = IndexMap::<_, Vec<DeviceInfo>>::new();
        for device in devices.iter().filter(|device| is_card(device)) {
            cards.entry(&device.pci_address).or_default().push(device.clone());
        }
        // A card without an address could be any of the others.
        if cards.len() < 2 || cards.contains_key(&&None) {
            cards.clear();
        }
        let alone =
            devices.iter().filter(|device| !is_card(device) || cards.is_empty()).cloned().collect();
        let Runner { options, selectors, ceilings, .. } = first;
        let others =
            (1..cards.len()).map(|_| Runner::new(E::default(), options, selectors, ceilings));
        Self {
            alone,
            runners: [first].into_iter().chain(others).collect(),
            cards: cards.into_values().collect(),
        }
    }

    /// Of the runner that sampled longest, since cards work side by side.
    pub fn time_sampling(&self) -> Duration {
        self.runners.iter().map(|runner| runner.time_sampling).max().unwrap_or_default()
    }

    pub fn run(&mut self, cases: &ProblemCases, observer: &dyn Observer) -> Result<()> {
        let answer = &AnswerFile::new(cases)?;
        self.runners[0].run(cases, answer, &self.alone, observer)?;
        thread::scope(|scope| {
            let lanes = self.runners.iter_mut().zip(&self.cards);
            let threads = Vec::from_iter(lanes.map(|(runner, devices)| {
                scope.spawn(|| runner.run(cases, answer, devices, observer))
            }));
            threads.into_iter().try_for_each(|thread| {
                thread.join().map_err(|_| Error::Driver("a card's thread failed".into()))?
            })
        })
    }
}
