//! The gate as its users meet it: closures as tools, real files and a real store.

mod approval;
mod checks;
mod crashes;
mod formats;
mod running;
mod secrets;
mod signatures;
mod store;
mod support;
mod tools;
