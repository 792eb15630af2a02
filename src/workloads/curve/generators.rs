//! The generators of commitments, and the table of their doublings.

use std::{
    sync::{Arc, Mutex, OnceLock, PoisonError},
    time::{Duration, Instant},
};

use ark_bls12_381::{G1Affine, G1Projective, g1};
use ark_ec::{
    CurveGroup,
    hashing::{HashToCurve, curve_maps::wb::WBMap, map_to_curve_hasher::MapToCurveBasedHasher},
};
use ark_ff::{AdditiveGroup, field_hashers::DefaultFieldHasher};
use rayon::prelude::*;

use super::{
    encoding::{POINT_BYTES, write_points},
    scalars,
};
use crate::{Block, Error, Result};

/// RFC 9380's domain. Generator i is the hash of i as 8 little-endian bytes.
const DOMAIN: &[u8] = b"FIELDBENCH-V01-CS01-with-BLS12381G1_XMD:SHA-256_SSWU_RO_";

/// The sets that were used last are kept for the next call.
const MOST_KEPT: usize = 4;

pub struct Generators {
    /// One more than was asked for. The last carries the inner product in an opening.
    pub points: Vec<G1Affine>,
    table: OnceLock<(Arc<Block>, Duration)>,
}

impl Generators {
    /// Their table takes 383 MiB.
    pub const MOST: u64 = 1 << 14;

    pub fn get(count: u64) -> Result<Arc<Self>> {
        static KEPT: Mutex<Vec<Arc<Generators>>> = Mutex::new(Vec::new());
        Self::check_count(count)?;
        let kept = || KEPT.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = kept().iter().find(|known| known.points.len() as u64 == count + 1) {
            return Ok(known.clone());
        }
        let hasher = MapToCurveBasedHasher::<
            G1Projective,
            DefaultFieldHasher<sha2::Sha256>,
            WBMap<g1::Config>,
        >::new(DOMAIN);
        let points = hasher.and_then(|hasher| {
            (0..=count).into_par_iter().map(|index| hasher.hash(&index.to_le_bytes())).collect()
        });
        let new = Arc::new(Self {
            points: points.map_err(|error| Error::Input(error.to_string()))?,
            table: OnceLock::new(),
        });
        let mut kept = kept();
        kept.insert(0, new.clone());
        kept.truncate(MOST_KEPT);
        Ok(new)
    }

    pub fn check_count(count: u64) -> Result<()> {
        match (1..=Self::MOST).contains(&count) {
            true => Ok(()),
            false => Err(Error::Input(format!(
                "there may be 1 to {} generators, not {count}",
                Self::MOST
            ))),
        }
    }

    /// Row b holds each point times 2^b. It comes with the time that making it took.
    pub fn table(&self) -> &(Arc<Block>, Duration) {
        // Made outside the cell, since a thread that waits within rayon may come back here.
        if let Some(made) = self.table.get() {
            return made;
        }
        let (start, pitch) = (Instant::now(), POINT_BYTES * self.points.len());
        let columns = self.points.par_iter().map(|&point| {
            let doublings = std::iter::successors(Some(G1Projective::from(point)), |point| {
                Some(point.double())
            });
            G1Projective::normalize_batch(&Vec::from_iter(doublings.take(scalars::ANY as usize)))
        });
        let (columns, mut table): (Vec<_>, _) =
            (columns.collect(), Block::zeroed(pitch * scalars::ANY as usize));
        table.par_chunks_mut(pitch).enumerate().for_each(|(bit, row)| {
            write_points(&Vec::from_iter(columns.iter().map(|column| column[bit])), row);
        });
        self.table.get_or_init(|| (table.into(), start.elapsed()))
    }

    pub fn figures(&self) -> Vec<(String, u64)> {
        let (table, time) = self.table();
        vec![
            ("table_ns".into(), time.as_nanos() as u64),
            ("table_bytes".into(), table.len() as u64),
        ]
    }
}
