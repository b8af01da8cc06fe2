//! Plain-text mail over SMTP.

use std::time::Duration;

use lettre::address::Envelope;
use lettre::message::Mailbox;
use lettre::message::header::ContentType;
use lettre::transport::smtp;
use lettre::{SmtpTransport, Transport};

use crate::model::{Error, Result};
use crate::report::alerts::Message;

pub struct Mail {
    server: SmtpTransport,
    from: Mailbox,
    to: Vec<Mailbox>,
}

impl Mail {
    pub fn new<'a>(url: &str, from: &str, to: impl Iterator<Item = &'a str>) -> Result<Self> {
        let malformed = |_| {
            Error::new("the address of the mail server is malformed")
                .help("give it as smtps://USER:PASSWORD@HOST, smtp://HOST:587?tls=required or smtp://HOST:25")
        };
        let server = SmtpTransport::from_url(url).map_err(malformed)?.timeout(Some(Duration::from_secs(30))).build();
        let mailbox = |raw: &str| {
            raw.parse().map_err(|_| {
                Error::new(format!("`{raw}` is not a mail address")).help("correct it under `watch.channels`")
            })
        };
        Ok(Self { server, from: mailbox(from)?, to: to.map(mailbox).collect::<Result<_>>()? })
    }

    /// Returns the recipients that the server refused, where it took the mail for others.
    pub fn send(&self, message: &Message) -> Result<Vec<String>> {
        let head = lettre::Message::builder()
            .from(self.from.clone())
            .subject(message.subject.replace(char::is_control, " "))
            .message_id(None)
            .header(ContentType::TEXT_PLAIN);
        let mail = self
            .to
            .iter()
            .cloned()
            .fold(head, |head, to| head.to(to))
            .body(message.text.clone())
            .map_err(|error| Error::cannot("write the mail", error))?;
        let failed = |error: smtp::Error| Error::cannot("send the mail", &error).refusal_if(error.is_permanent());
        let error = match self.server.send(&mail) {
            Ok(_) => return Ok(Vec::new()),
            Err(error) if error.status().is_none() || self.to.len() == 1 => return Err(failed(error)),
            Err(error) => error,
        };
        // One refused recipient ends the whole exchange, so each gets one of its own.
        let refusal = |to: &Mailbox| {
            let envelope = Envelope::new(Some(self.from.email.clone()), vec![to.email.clone()]).ok()?;
            self.server
                .send_raw(&envelope, &mail.formatted())
                .err()
                .map(|error| format!("{} was refused: {error}", to.email))
        };
        let refused: Vec<String> = self.to.iter().filter_map(refusal).collect();
        if refused.len() == self.to.len() { Err(failed(error)) } else { Ok(refused) }
    }
}
