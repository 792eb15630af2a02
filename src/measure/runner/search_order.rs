//! The order in which a search tries the tunings of spaces that may be too large to list.

use std::collections::VecDeque;

use num_integer::Integer;

use crate::{config::Space, runtime::Tuning};

/// A space, and a tuning's number in it.
pub type Point = (usize, u64);

/// A line is the tunings that differ only in their work-group size, and so mostly share a build.
pub struct SearchOrder {
    spaces: Vec<Space>,
    lines: u64,
    /// Steps through all lines, each far from those before it.
    stride: u64,
    line: u64,
    lines_left: u64,
    waiting: VecDeque<Point>,
}

fn line_length(space: &Space) -> u64 {
    space.sides().next_back().unwrap_or(1)
}

impl SearchOrder {
    pub fn new(spaces: Vec<Space>, seed: u64) -> Self {
        let lines: u64 = spaces.iter().map(|space| space.size() / line_length(space)).sum();
        let golden = (lines as f64 / std::f64::consts::GOLDEN_RATIO) as u64;
        let stride = (golden..).find(|stride| stride.gcd(&lines) == 1).unwrap_or(1);
        Self { spaces, lines, stride, line: seed, lines_left: lines, waiting: VecDeque::new() }
    }

    pub fn size(&self) -> u64 {
        self.spaces.iter().map(Space::size).sum()
    }

    pub fn point_of(&self, tuning: &Tuning) -> Option<Point> {
        (0..).zip(&self.spaces).find_map(|(number, space)| Some((number, space.index_of(tuning)?)))
    }

    /// Puts the point's neighbours first.
    pub fn try_neighbours_first(&mut self, (space, index): Point) {
        for neighbour in self.spaces[space].neighbours(index).into_iter().rev() {
            self.waiting.push_front((space, neighbour));
        }
    }

    /// The next tuning, which may have been given before.
    pub fn step(&mut self) -> Option<Tuning> {
        if self.waiting.is_empty() {
            self.lines_left = self.lines_left.checked_sub(1)?;
            self.line = (self.line % self.lines + self.stride) % self.lines;
            let mut line = self.line;
            for (number, space) in self.spaces.iter().enumerate() {
                let (length, start) = (line_length(space), line * line_length(space));
                if start < space.size() {
                    self.waiting.extend((start..start + length).map(|index| (number, index)));
                    break;
                }
                line -= space.size() / length;
            }
        }
        let (space, index) = self.waiting.pop_front()?;
        Some(self.spaces[space].tuning(index))
    }
}
