//! What a shell command would do, for plangate.
//!
//! A line is parsed, then walked as a shell would run it, through substitutions, wrappers and nested shells.
//! Each program's behaviour comes from tables. Nothing is run, and no file is read.
//!
//! ```
//! use plangate_shell::{HazardKind, World, analyse_line};
//!
//! let world = World::new("/srv/app", "/home/dev");
//! let analysis = analyse_line("cd ~ && sudo rm -rf *", &world);
//! assert_eq!(analysis.hazards[0].kind, HazardKind::Destructive);
//! assert!(analyse_line("git commit -m 'rm -rf ~'", &world).hazards.is_empty());
//! ```
//!
//! Text above 1 MiB, nesting above 40 levels and expansion out of proportion to the text are not analysed. They
//! produce an [`Uncertainty`] with `is_past_limit` set.

mod analysis;
mod budget;
mod command;
mod options;
mod patch;
mod path;
mod pattern;
mod shape;
mod syntax;
mod tables;
mod trace;
mod value;
mod walk;

pub use analysis::{Analysis, Background, Declared, Hazard, HazardKind, Loss, PathArgument, Uncertainty};
pub use budget::MAX_LENGTH;
pub use command::{Match, ShellCommand};
pub use patch::{is_patch, patched_files};
pub use path::{ResolvedPath, World};
pub use trace::{FileSource, FileTrace, FileWrite, Transfer};

use walk::Walker;

/// The placeholder character for a value that is not known yet.
pub const UNKNOWN: char = '\u{FFFC}';

/// What a shell would do with `line`.
pub fn analyse_line(line: &str, world: &World) -> Analysis {
    analyse_line_with(line, world, &())
}

/// Like `analyse_line`, with outside context from `background`.
pub fn analyse_line_with(line: &str, world: &World, background: &dyn Background) -> Analysis {
    Walker::new(world, line.len()).knowing(background).analyse_line(line)
}

/// What a program would do when started with `argv`, with no shell in between.
pub fn analyse_argv(argv: &[&str], world: &World) -> Analysis {
    analyse_argv_with(argv, world, &())
}

/// Like `analyse_argv`, with outside context from `background`.
pub fn analyse_argv_with(argv: &[&str], world: &World, background: &dyn Background) -> Analysis {
    Walker::new(world, argv.iter().map(|word| word.len() + 1).sum()).knowing(background).analyse_argv(argv)
}

/// Where the contents of files would go if a shell ran `line`.
pub fn trace_line(line: &str, world: &World) -> FileTrace {
    Walker::new(world, line.len()).trace_line(line)
}

/// Where the contents of files would go if a program were started with `argv`.
pub fn trace_argv(argv: &[&str], world: &World) -> FileTrace {
    Walker::new(world, argv.iter().map(|word| word.len() + 1).sum()).trace_argv(argv)
}

/// Whether the values substituted for the [`UNKNOWN`] marks in `template` are only data in `filled`.
///
/// True if they add no command, operator, redirection, substitution or word, either in the line itself or in a
/// script that it passes to another shell.
pub fn same_shape(template: &str, filled: &str) -> bool {
    let world = World::new("/", "/");
    let shape = |line: &str| Walker::new(&world, line.len()).shape_of(line);
    shape(template).zip(shape(filled)).is_some_and(|(template, filled)| template.admits(&filled))
}
