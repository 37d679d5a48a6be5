//! The machine, driven by hand and by a seeded simulation.

mod approval;
mod rollback;
mod running;
mod simulation;
mod support;
mod witness;
