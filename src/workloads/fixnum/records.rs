//! Reads the operands of `compute`, at a width that is given or that fits them.

use std::{
    io::Write,
    iter,
    ops::Range,
    sync::{
        OnceLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use crate::{
    Result,
    case::{
        Records,
        integers::{parse_digits, print_lines, push_decimals},
        records::Number,
    },
    device::with_huge_pages,
    ops::fixnum::{Op, Results, WIDTHS, batch::Batch, op::Role},
    runtime::Input,
};

impl Batch {
    /// The digits of each operand within those of a record.
    fn columns(&self) -> Vec<Range<usize>> {
        let ends = (0..self.sharing.len()).scan(0, |end, operand| {
            let start = std::mem::replace(end, *end + self.operand_digits(operand));
            Some(start..*end)
        });
        ends.collect()
    }

    fn at_width(&self, bits: usize) -> Self {
        Self { chain: self.chain, ..Self::new(self.op, bits, self.count, self.sharing.clone()) }
    }

    /// Reads the digits of all records, and takes its count from them. If it `may_widen`, it takes
    /// the first width from its own on that holds every record.
    pub fn read(&mut self, records: &mut Records<'_>, may_widen: bool) -> Result<Vec<u32>> {
        let most = if may_widen { self.op.max_bits() } else { self.bits };
        let widths = WIDTHS.into_iter().filter(|bits| (self.bits..=most).contains(bits));
        let batches = Vec::from_iter(widths.map(|bits| self.at_width(bits)));
        let columns = Vec::from_iter(batches.iter().map(Self::columns));
        let (first, widest, prime_digits) =
            (OnceLock::new(), AtomicUsize::new(0), AtomicUsize::new(0));
        records.name_columns(self.op.operands().iter().map(|&(name, _)| name));
        if self.has_secrets() {
            records.mark_secret();
        }
        let mut digits = records.read(Some(self.sharing.len()), |numbers, digits| {
            let (start, mut place) = (digits.len(), widest.load(Relaxed));
            // A record starts with the index of its width, which is at least the widest so far.
            let primes = loop {
                digits.truncate(start);
                digits.extend(may_widen.then_some(place as u32));
                match batches[place].append(numbers, digits) {
                    Err(_) if place + 1 < batches.len() => place += 1,
                    outcome => break outcome?,
                }
            };
            for (most, own) in [(&widest, place), (&prime_digits, primes)] {
                // Cores would contend for a write at every record.
                if own > most.load(Relaxed) {
                    most.fetch_max(own, Relaxed);
                }
            }
            let record = &digits[start + usize::from(may_widen)..];
            self.check_shared(columns[place].iter().map(|column| &record[column.clone()]), &first)
        })?;
        let widest = widest.into_inner();
        if may_widen {
            digits = widen(&digits, &columns, widest);
        }
        *self = batches[widest].clone();
        self.prime_digits = self.prime_digits.max(prime_digits.into_inner());
        self.count = (digits.len() / record_digits(&columns[widest])) as u64;
        Ok(digits)
    }

    /// Appends a record's digits, and gives those of its longer prime if it has a private key.
    fn append(&self, numbers: &[Number<'_>], digits: &mut Vec<u32>) -> Result<usize, String> {
        for (operand, (&number, &(_, role))) in numbers.iter().zip(self.op.operands()).enumerate() {
            let has_wider = role != Role::ShiftCount && self.bits < self.op.max_bits();
            let hint = if has_wider { "; choose a width with --set bits=N" } else { "" };
            let parsed = parse_digits(number, role.digits(self.bits), digits);
            self.check_least(operand, parsed.ok_or_else(|| self.too_wide(operand) + hint)?)?;
        }
        if self.op != Op::PaillierDecrypt {
            return Ok(0);
        }
        let length = self.operand_digits(1);
        let (p, q) = digits[digits.len() - 2 * length..].split_at(length);
        self.check_key(p, q)
    }

    /// `first` keeps the operands of the first record.
    fn check_shared<'a>(
        &self,
        operands: impl Iterator<Item = &'a [u32]> + Clone,
        first: &OnceLock<Vec<Vec<u32>>>,
    ) -> Result<(), String> {
        let first =
            first.get_or_init(|| operands.clone().map(|own| significant(own).into()).collect());
        match operands
            .enumerate()
            .find(|&(operand, own)| self.is_shared(operand) && significant(own) != first[operand])
        {
            Some((operand, _)) => Err(format!(
                "`{}` is shared, but differs from the first record's",
                self.name(operand)
            )),
            None => Ok(()),
        }
    }

    /// An input for each operand, from what `read` returned.
    pub fn split<'a>(&self, digits: &'a [u32]) -> Vec<Input<'a>> {
        let length = digits.len() / self.count as usize;
        let inputs = self.columns().into_iter().enumerate().map(|(operand, column)| {
            Input::column(
                if self.is_shared(operand) { &digits[..length] } else { digits },
                length,
                column,
            )
            .secret_if(self.is_secret(operand))
        });
        inputs.collect()
    }
}

fn significant(digits: &[u32]) -> &[u32] {
    &digits[..digits.iter().rposition(|&digit| digit != 0).map_or(0, |top| top + 1)]
}

fn record_digits(columns: &[Range<usize>]) -> usize {
    columns.last().map_or(0, |last| last.end)
}

/// Pads records of several widths to one. `columns` has each width's layout.
fn widen(mut records: &[u32], columns: &[Vec<Range<usize>>], widest: usize) -> Vec<u32> {
    let mut padded = with_huge_pages(Vec::with_capacity(records.len()));
    while let Some((&place, rest)) = records.split_first() {
        let own = &columns[place as usize];
        for (from, to) in own.iter().zip(&columns[widest]) {
            padded.extend_from_slice(&rest[from.clone()]);
            padded.extend(iter::repeat_n(0, to.len() - from.len()));
        }
        records = &rest[record_digits(own)..];
    }
    padded
}

impl Results {
    pub(crate) fn print(&self, out: &mut dyn Write) -> Result<()> {
        print_lines(out, (&self.digits, self.record_digits), |text, _, record| {
            match self.numbers(record) {
                None => text.extend_from_slice(b"none"),
                Some(_) if self.op == Op::Cmp && record == [u32::MAX] => {
                    text.extend_from_slice(b"-1")
                }
                Some(numbers) => push_decimals(text, numbers),
            }
        })
    }
}
