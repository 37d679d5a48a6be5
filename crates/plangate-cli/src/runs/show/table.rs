//! Columns that line up.

use anstyle::Style;
use plangate_check::visible;

use super::{DIM, paint};

/// A longer cell pushes its own row aside, and no other.
const WIDEST: usize = 64;

pub(super) type Cell = (Style, String);

/// A last cell with several lines, such as a tool's traceback, goes on below its row, behind a bar.
pub(super) fn table<const N: usize>(rows: impl IntoIterator<Item = [Cell; N]>) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    let width = |(_, text): &Cell| visible(text).chars().count();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| width(&row[column])).filter(|&width| width <= WIDEST).max().unwrap_or(0)
    });
    let mut lines = String::new();
    for mut row in rows {
        let below = row.last_mut().map(further_lines).unwrap_or_default();
        let mut gap = 0;
        for (cell, column) in row.iter().zip(widths) {
            if !cell.1.is_empty() {
                lines += &" ".repeat(std::mem::take(&mut gap));
                lines += &paint(cell.0, &cell.1);
            }
            gap += column.saturating_sub(width(cell)) + if column > 0 || !cell.1.is_empty() { 2 } else { 0 };
        }
        lines.push('\n');
        lines += &below;
    }
    lines
}

/// Leaves the cell its first line.
fn further_lines((style, text): &mut Cell) -> String {
    let Some(end) = text.find('\n') else { return String::new() };
    let further = text.split_off(end);
    further.lines().skip(1).map(|line| format!("  {} {}\n", paint(DIM, "│"), paint(*style, line))).collect()
}
