//! Holds the table against a sorted map, under random changes. No check waits for a sweep.

mod changes;
mod ranking;
mod readers;
mod scopes;
mod statistics;
mod subscriptions;
mod table;
mod turns;
mod watches;
mod world;
