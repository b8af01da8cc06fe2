//! Clients for GitLab, Slack, mail, webhooks and Airflow's API. No error made here holds a URL or a token.

pub mod airflow;
pub mod github;
pub mod gitlab;
mod http;
pub mod mail;
pub mod review;
pub mod slack;
pub mod webhook;
