//! The bucket method on the host's cores, with the GLV endomorphism and batched affine additions.

use ark_ec::{
    AffineRepr,
    short_weierstrass::{Affine, Bucket, Projective},
};
use ark_ff::{AdditiveGroup, Field, Zero};
use rayon::prelude::*;

use super::{Curve, encoding::CHUNK, glv::Lattice, windows::Windows};

/// The products in a batched addition, and in the running sums of a bucket.
const TERM_PRODUCTS: u64 = 6;
const BUCKET_PRODUCTS: u64 = 20;

const THREADS_PER_PART: usize = 8;

/// The most points of one task, which bounds its memory.
const MAX_PART: usize = 1 << 18;

/// The sum of each point times its canonical scalar. The longer list is cut short.
pub fn msm<C: Curve>(points: &[Affine<C>], scalars: &[[u64; 4]]) -> Projective<C> {
    let lattice = Lattice::of::<C>();
    let terms = points.par_iter().zip(scalars).with_min_len(CHUNK / 8);
    let terms: Vec<_> = terms
        .map(|(point, &scalar)| {
            let [low, high] = lattice.split(scalar);
            [(*point, low), (C::endomorphism_affine(point), high)]
        })
        .collect();
    // Each window of a part is a task. More parts need more running sums, so there are few.
    let threads = rayon::current_num_threads();
    let part = terms.len().div_ceil(threads.div_ceil(THREADS_PER_PART)).clamp(1, MAX_PART);
    let parts = terms.len().div_ceil(part) as u64;
    let time = |windows: &Windows| {
        let count = u64::from(windows.count);
        let task =
            TERM_PRODUCTS * 2 * part as u64 + BUCKET_PRODUCTS * windows.used_buckets() / count;
        task * (parts * count).div_ceil(threads as u64)
    };
    let windows = Windows::unshared().min_by_key(time).expect("there is a choice");
    terms.par_chunks(part).map(|part| sum_part(part.as_flattened(), windows)).sum()
}

fn sum_part<C: Curve>(terms: &[(Affine<C>, i128)], windows: Windows) -> Projective<C> {
    let sums = (0..windows.count).into_par_iter().map(|window| {
        let (start, width) = (windows.start(window), windows.width(window));
        // Booth's digit: the window as a signed number, plus the bit below it.
        let digit = |half: i128| {
            ((half << (128 - start - width) >> (128 - width)) + (half << 1 >> start & 1)) as i32
        };
        sum_window(terms, digit, 1 << (width - 1))
    });
    let sums = sums.collect::<Vec<_>>().into_iter().enumerate().rev();
    sums.fold(Projective::ZERO, |mut above, (window, sum)| {
        (0..windows.width(window as u32)).for_each(|_| _ = above.double_in_place());
        above + sum
    })
}

fn sum_window<C: Curve>(
    terms: &[(Affine<C>, i128)],
    digit: impl Fn(i128) -> i32,
    buckets: usize,
) -> Projective<C> {
    let digits = terms.iter().filter(|(point, _)| !point.is_zero());
    let digits = digits.map(|(point, half)| (point, digit(*half))).filter(|&(_, digit)| digit != 0);
    // A counting sort. Each place finishes as its bucket's end.
    let (mut ends, mut total) = (vec![0; buckets], 0);
    digits.clone().for_each(|(_, digit)| ends[digit.unsigned_abs() as usize - 1] += 1);
    for place in &mut ends {
        total += std::mem::replace(place, total);
    }
    let mut points = vec![Affine::identity(); total];
    for (&point, digit) in digits {
        let place = &mut ends[digit.unsigned_abs() as usize - 1];
        points[*place] = if digit < 0 { -point } else { point };
        *place += 1;
    }
    while halve_buckets(&mut points, &mut ends) {}

    let (mut running, mut weighted) = (Bucket::ZERO, Bucket::ZERO);
    for bucket in (0..buckets).rev() {
        let start = if bucket == 0 { 0 } else { ends[bucket - 1] };
        points[start..ends[bucket]].iter().for_each(|point| running += point);
        weighted += &running;
    }
    weighted.into()
}

/// Of the slope through two points. Equal and opposite ones have the tangent's.
fn denominator<C: Curve>(a: &Affine<C>, b: &Affine<C>) -> C::BaseField {
    let dx = b.x - a.x;
    if dx.is_zero() { a.y.double() } else { dx }
}

/// Adds each bucket's points in pairs, with one inversion for all (Montgomery, 1987). No point is
/// the identity, before or after. Returns whether there were enough pairs to pay for the inversion.
fn halve_buckets<C: Curve>(points: &mut [Affine<C>], ends: &mut [usize]) -> bool {
    const MIN_PAIRS: usize = 32;
    let starts = [0].into_iter().chain(ends.iter().copied());
    let pairs = starts.zip(&*ends).flat_map(|(start, &end)| (start + 1..end).step_by(2));
    let pairs = Vec::from_iter(pairs);
    if pairs.len() < MIN_PAIRS {
        return false;
    }
    // Each pair gets the product of the denominators after it, so the additions can go forwards.
    let (mut later, mut product) = (Vec::with_capacity(pairs.len()), C::BaseField::ONE);
    for &second in pairs.iter().rev() {
        later.push(product);
        product *= denominator(&points[second - 1], &points[second]);
    }
    let mut inverse = product.inverse().expect("no point of G1 has y = 0");
    let (mut read, mut written) = (0, 0);
    for end in ends {
        while read + 1 < *end {
            let (a, b) = (points[read], points[read + 1]);
            read += 2;
            let reciprocal = inverse * later.pop().expect("each pair has a product");
            inverse *= denominator(&a, &b);
            let slope = match (a.x == b.x, a.y == b.y) {
                (false, _) => (b.y - a.y) * reciprocal,
                (true, true) => a.x.square() * C::BaseField::from(3u8) * reciprocal,
                (true, false) => continue,
            };
            let x = slope.square() - a.x - b.x;
            points[written] = Affine::new_unchecked(x, slope * (a.x - x) - a.y);
            written += 1;
        }
        points.copy_within(read..*end, written);
        written += *end - read;
        (read, *end) = (*end, written);
    }
    true
}
