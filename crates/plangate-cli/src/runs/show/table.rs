//! Renders tables with aligned columns.

use anstyle::Style;
use plangate_check::visible;

use super::{DIM, paint};

/// Cells wider than this do not widen their column, so they misalign only their own row.
const WIDEST: usize = 64;

pub(super) type Cell = (Style, String);

/// Renders `rows`. If the last cell has several lines, such as a traceback, the rest follow below, behind a bar.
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

/// Truncates the cell to its first line, and returns the remaining lines rendered.
fn further_lines((style, text): &mut Cell) -> String {
    let Some(end) = text.find('\n') else { return String::new() };
    let further = text.split_off(end);
    further.lines().skip(1).map(|line| format!("  {} {}\n", paint(DIM, "│"), paint(*style, line))).collect()
}
