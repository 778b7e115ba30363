//! The program under BOINC: in a slot, under the real client, and on a project's server.
#![cfg(target_os = "linux")]

#[path = "../common/mod.rs"]
mod common;
#[path = "../recordings/sky.rs"]
#[expect(dead_code, reason = "these tests need one recording")]
mod sky;

mod checkpoints;
mod client;
mod graphics;
mod hooks;
mod install;
mod jobs;
mod operator;
mod project;
mod protocol;
mod real_client;
mod root;
mod server;
mod slot;
mod standalone;
mod support;
mod survey;
