//! The values of committed polynomials at some points, and the quotients that FRI then tests.

use std::collections::{BTreeMap, HashMap, hash_map::Entry};

use fieldbench::{
    DeviceBuffer, Engine, Result,
    fri::{self, Point},
    merkle::Commitment,
};
use p3_commit::{OpenedValues, OpenedValuesForMatrix, OpeningRequest};

use crate::field::{DeviceExtension, DeviceField, constant, from_coefficients, value};

pub type Request<'a, F, E> = OpeningRequest<'a, Commitment<<F as DeviceField>::Device>, E>;

/// Some commitments, and the points at which each of their matrices is opened.
pub struct Openings<'a, F: DeviceField, E: DeviceExtension<F>> {
    engine: &'a Engine,
    requests: &'a [Request<'a, F, E>],
    /// Each point's inverse denominators, by the point and the height. Matrices of equal height
    /// share them.
    points: HashMap<(E, usize), Point<E::Device>>,
}

impl<'a, F: DeviceField, E: DeviceExtension<F>> Openings<'a, F, E> {
    pub fn new(engine: &'a Engine, requests: &'a [Request<'a, F, E>]) -> Result<Self> {
        let mut points = HashMap::new();
        for request in requests {
            for (shape, own) in request.prover_data.shapes().iter().zip(&request.points) {
                for &z in own {
                    if let Entry::Vacant(entry) = points.entry((z, shape.rows)) {
                        entry.insert(Point::new(engine, constant::<F, _>(z), shape.rows)?);
                    }
                }
            }
        }
        Ok(Self { engine, requests, points })
    }

    pub fn values(&self, blowup: usize) -> Result<OpenedValues<E>> {
        let of_request = |request: &Request<'_, F, E>| {
            let matrices = request.points.iter().enumerate();
            matrices
                .map(|(number, points)| self.values_of(request.prover_data, number, points, blowup))
                .collect()
        };
        self.requests.iter().map(of_request).collect()
    }

    fn values_of(
        &self,
        commitment: &Commitment<F::Device>,
        number: usize,
        points: &[E],
        blowup: usize,
    ) -> Result<OpenedValuesForMatrix<E>> {
        let mut values = vec![Vec::new(); points.len()];
        commitment.for_each_part(number, |_, part| {
            let queued = points
                .iter()
                .map(|&z| self.points[&(z, part.rows())].evaluate(self.engine, part, blowup));
            for (all, more) in values.iter_mut().zip(queued.collect::<Result<Vec<_>>>()?) {
                all.extend(from_coefficients::<F, E>(&more.download()?));
            }
            Ok(())
        })?;
        Ok(values)
    }

    /// For each height, tallest first, the sum of (f(z) - f(x)) / (z - x) over its columns and points. Each
    /// term is multiplied by the next power of `alpha`.
    pub fn quotients(
        &self,
        values: &OpenedValues<E>,
        alpha: E,
    ) -> Result<Vec<DeviceBuffer<E::Device>>> {
        // Each height has its sum so far, and its next power.
        let mut sums = BTreeMap::<usize, (Option<DeviceBuffer<E::Device>>, E)>::new();
        for (request, values) in self.requests.iter().zip(values) {
            for (number, (points, values)) in request.points.iter().zip(values).enumerate() {
                let shape = request.prover_data.shapes()[number];
                let (sum, power) = sums.entry(shape.rows).or_insert((None, E::ONE));
                let powers = alpha.powers().collect_n(shape.columns);
                let coefficients =
                    Vec::from_iter(powers.iter().map(|&power| constant::<F, _>(power)));
                let step = alpha.exp_u64(shape.columns as u64);
                request.prover_data.for_each_part(number, |columns, part| {
                    let combined = fri::combine(self.engine, part, &coefficients[columns.clone()])?;
                    // The sum changes only once the whole part has found room.
                    let mut total = sum.clone();
                    for ((&z, values), factor) in
                        points.iter().zip(values).zip(step.shifted_powers(*power))
                    {
                        let at_point: E =
                            columns.clone().map(|column| powers[column] * values[column]).sum();
                        let (point, factor) =
                            (&self.points[&(z, shape.rows)], constant::<F, _>(factor));
                        total = Some(point.quotient(
                            self.engine,
                            &combined,
                            value::<F, _>(at_point),
                            factor,
                            total.as_ref(),
                        )?);
                    }
                    *sum = total;
                    Ok(())
                })?;
                *power *= step.exp_u64(points.len() as u64);
            }
        }
        // A height without any point has a sum of zeros.
        let zeros =
            |rows| DeviceBuffer::upload(self.engine, &vec![constant::<F, _>(E::ZERO); rows]);
        sums.into_iter().rev().map(|(rows, (sum, _))| sum.map_or_else(|| zeros(rows), Ok)).collect()
    }
}
