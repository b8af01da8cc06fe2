//! Clients for GitLab, GitHub, Slack, mail, webhooks and Airflow's API.
//!
//! All but mail go through `http`, which has the timeouts, the retries and the proxy. No error that is made here holds
//! a URL or a token.

pub mod airflow;
pub mod github;
pub mod gitlab;
mod http;
pub mod mail;
pub mod review;
pub mod slack;
pub mod webhook;
