//! Columns that line up.

use anstyle::Style;
use plangate_check::visible;

use super::paint;

/// A longer cell pushes its own row aside, and no other.
const WIDEST: usize = 48;

pub(super) type Cell = (Style, String);

pub(super) fn table<const N: usize>(rows: impl IntoIterator<Item = [Cell; N]>) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    let width = |(_, text): &Cell| visible(text).chars().count();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| width(&row[column])).filter(|&width| width <= WIDEST).max().unwrap_or(0)
    });
    let mut lines = String::new();
    for row in &rows {
        let mut gap = 0;
        for (cell, column) in row.iter().zip(widths) {
            if !cell.1.is_empty() {
                lines += &" ".repeat(std::mem::take(&mut gap));
                lines += &paint(cell.0, &cell.1);
            }
            gap += column.saturating_sub(width(cell)) + if column > 0 || !cell.1.is_empty() { 2 } else { 0 };
        }
        lines.push('\n');
    }
    lines
}
