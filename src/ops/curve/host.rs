//! The bucket method on the host's cores, with the GLV endomorphism and batched affine additions.

use ark_ec::short_weierstrass::{Affine, Bucket, Projective};
use ark_ff::{AdditiveGroup, Field, PrimeField};
use rayon::prelude::*;

use super::{Curve, encoding::CHUNK, glv::Lattice, windows::Windows};

/// The field products that it takes to add a term to its bucket, and to reduce a bucket.
const TERM_PRODUCTS: u64 = 6;
const BUCKET_PRODUCTS: u64 = 9;

/// Each window of a part is a task, so one part keeps about this many threads busy.
const THREADS_PER_PART: usize = 8;

/// The most points of one part, which bounds a task's memory.
const MAX_PART: usize = 1 << 18;

/// Fewer pairs than this do not pay for the inversion that batched additions need.
const MIN_PAIRS: usize = 64;

/// Up to this many buckets, running sums reduce them sooner than batched additions do.
const MAX_RUNNING_BUCKETS: usize = 1 << 8;

/// The sum of each point times its canonical scalar. The longer list is cut short.
pub fn msm<C: Curve>(points: &[Affine<C>], scalars: &[[u64; 4]]) -> Projective<C> {
    let lattice = Lattice::of::<C>();
    let terms = points.par_iter().zip(scalars).with_min_len(CHUNK / 8);
    let (points, halves): (Vec<_>, Vec<_>) = terms
        .map(|(point, &scalar)| {
            let halves = if is_zero::<C>(&point.x) { [0; 2] } else { lattice.split(scalar) };
            ([*point, C::endomorphism_affine(point)], halves)
        })
        .unzip();
    // Each part has buckets of its own, so there are few parts.
    let threads = rayon::current_num_threads();
    let part = points.len().div_ceil(threads.div_ceil(THREADS_PER_PART)).clamp(1, MAX_PART);
    let parts = points.len().div_ceil(part) as u64;
    let time = |windows: &Windows| {
        let count = u64::from(windows.count);
        let task =
            TERM_PRODUCTS * 2 * part as u64 + BUCKET_PRODUCTS * windows.used_buckets() / count;
        task * (parts * count).div_ceil(threads as u64)
    };
    let windows = Windows::unshared().min_by_key(time).expect("there is a choice");
    let parts = points.par_chunks(part).zip(halves.par_chunks(part));
    parts
        .map(|(points, halves)| sum_part(points.as_flattened(), halves.as_flattened(), windows))
        .sum()
}

fn sum_part<C: Curve>(points: &[Affine<C>], halves: &[i128], windows: Windows) -> Projective<C> {
    let sums = (0..windows.count).into_par_iter().map(|window| {
        let (start, width) = (windows.start(window), windows.width(window));
        // Booth's digit: the window as a signed number, plus the bit below it.
        let digit = |&half: &i128| {
            ((half << (128 - start - width) >> (128 - width)) + (half << 1 >> start & 1)) as i32
        };
        weighted_sum(points, &Vec::from_iter(halves.iter().map(digit)), 1 << (width - 1))
    });
    let sums = sums.collect::<Vec<_>>().into_iter().enumerate().rev();
    sums.fold(Projective::ZERO, |above, (window, sum)| {
        shift_up(above, windows.width(window as u32)) + sum
    })
}

/// The point times 2^`bits`.
fn shift_up<C: Curve>(point: Projective<C>, bits: u32) -> Projective<C> {
    (0..bits).fold(point, |point, _| point.double())
}

/// The sum of each point times its digit, whose magnitude is at most `buckets`. The identity must
/// have the digit 0.
fn weighted_sum<C: Curve>(points: &[Affine<C>], digits: &[i32], buckets: usize) -> Projective<C> {
    let (mut points, mut ends) = sort_by_digit(points, digits, buckets);
    while halve_buckets(&mut points, &mut ends) {}
    let range = |bucket: usize| (if bucket == 0 { 0 } else { ends[bucket - 1] })..ends[bucket];
    if buckets > MAX_RUNNING_BUCKETS {
        // What is left of the buckets is a smaller sum of the same kind, with their weights as its
        // scalars. It has two windows of few buckets each.
        let weights = (0..buckets).flat_map(|bucket| range(bucket).map(move |_| bucket as i32 + 1));
        let bits = buckets.ilog2() / 2;
        let (high, low): (Vec<_>, Vec<_>) =
            weights.map(|weight| (weight >> bits, weight % (1 << bits))).unzip();
        return shift_up(weighted_sum(&points, &high, buckets >> bits), bits)
            + weighted_sum(&points, &low, 1 << bits);
    }
    let (mut running, mut weighted) = (Bucket::ZERO, Bucket::ZERO);
    for bucket in (0..buckets).rev() {
        points[range(bucket)].iter().for_each(|point| running += point);
        weighted += &running;
    }
    weighted.into()
}

/// A counting sort by magnitude, which drops the points whose digit is 0 and negates those whose
/// digit is negative. Returns the points, and where each bucket ends.
fn sort_by_digit<C: Curve>(
    points: &[Affine<C>],
    digits: &[i32],
    buckets: usize,
) -> (Vec<Affine<C>>, Vec<usize>) {
    let terms = digits.iter().zip(0u32..).filter(|&(&digit, _)| digit != 0);
    let bucket = |digit: &i32| digit.unsigned_abs() as usize - 1;
    let (mut places, mut total) = (vec![0; buckets], 0);
    terms.clone().for_each(|(digit, _)| places[bucket(digit)] += 1);
    for place in &mut places {
        total += std::mem::replace(place, total);
    }
    let mut order = vec![(0, false); total];
    for (digit, index) in terms {
        order[places[bucket(digit)]] = (index, *digit < 0);
        places[bucket(digit)] += 1;
    }
    let sorted = order.into_iter().map(|(index, is_negative)| {
        let point = points[index as usize];
        let either_y = [point.y, sub::<C>(&C::BaseField::ZERO, &point.y)];
        Affine::new_unchecked(point.x, either_y[usize::from(is_negative)])
    });
    (sorted.collect(), places)
}

/// arkworks' test calls `memcmp`, which takes a tenth of the time of an addition of points.
fn is_zero<C: Curve>(coordinate: &C::BaseField) -> bool {
    C::words(coordinate).iter().all(|&word| word == 0)
}

/// arkworks' subtraction has a branch that goes either way at random, and this has none.
#[inline(always)]
fn sub<C: Curve>(a: &C::BaseField, b: &C::BaseField) -> C::BaseField {
    let (mut difference, modulus) =
        (<C::BaseField as PrimeField>::BigInt::default(), C::BaseField::MODULUS);
    let (words, mut borrow, mut carry) = (difference.as_mut(), false, false);
    for (word, (a, b)) in words.iter_mut().zip(C::words(a).iter().zip(C::words(b))) {
        (*word, borrow) = a.borrowing_sub(*b, borrow);
    }
    // The compiler would otherwise turn the mask into a branch.
    let mask = std::hint::black_box(u64::from(borrow).wrapping_neg());
    for (word, modulus) in words.iter_mut().zip(modulus.as_ref()) {
        (*word, carry) = word.carrying_add(modulus & mask, carry);
    }
    C::coordinate(words)
}

/// The denominator of the slope through two points, and whether they have the same x. It is then the
/// tangent's.
#[inline(always)]
fn denominator<C: Curve>(a: &Affine<C>, b: &Affine<C>) -> (C::BaseField, bool) {
    let dx = sub::<C>(&b.x, &a.x);
    if is_zero::<C>(&dx) { (a.y.double(), true) } else { (dx, false) }
}

/// Adds each bucket's points in pairs, with one inversion for all (Montgomery, 1987). No point is
/// the identity, before or after. Returns whether there were enough pairs to do so.
fn halve_buckets<C: Curve>(points: &mut Vec<Affine<C>>, ends: &mut [usize]) -> bool {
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
        product *= &denominator(&points[second - 1], &points[second]).0;
    }
    let mut inverse = product.inverse().expect("no point of G1 has y = 0");
    let (mut read, mut written) = (0, 0);
    for end in ends {
        while read + 1 < *end {
            let (a, b) = (&points[read], &points[read + 1]);
            read += 2;
            let (dx, has_same_x) = denominator(a, b);
            let mut slope = later.pop().expect("each pair has a product");
            slope *= &inverse;
            inverse *= &dx;
            slope *= &match has_same_x {
                false => sub::<C>(&b.y, &a.y),
                true if a.y == b.y => a.x.square() * C::BaseField::from(3u8),
                true => continue,
            };
            let x = sub::<C>(&sub::<C>(&slope.square(), &a.x), &b.x);
            slope *= &sub::<C>(&a.x, &x);
            points[written] = Affine::new_unchecked(x, sub::<C>(&slope, &a.y));
            written += 1;
        }
        if read < *end {
            points[written] = points[read];
            written += 1;
        }
        (read, *end) = (*end, written);
    }
    points.truncate(written);
    true
}
