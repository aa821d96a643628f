//! `destinations.toml`: where reports may be sent, and by whom. Callers never name a host or a bucket.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::Deserialize;

use crate::{Claims, Fault, Mistake, Recipient, Requirements, mistake::TomlFile, recipient::ascii_domain, secret};

#[derive(Debug, Default)]
pub struct Destinations {
    pub by_name: IndexMap<String, Destination>,
    document: TomlFile,
}

#[derive(Clone, Debug)]
pub enum Destination {
    Mail(MailDestination),
    Path(PathDestination),
}

#[derive(Clone, Debug)]
pub struct MailDestination {
    pub from: Recipient,
    /// The secret that holds an SMTP server's URL. With none, mail goes by SES.
    pub smtp_secret: Option<String>,
    pub region: Option<String>,
    /// Addresses, and domains with their `@`, in lower case.
    allow: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct PathDestination {
    /// `s3://bucket/prefix/`, or a folder. It ends in `/`.
    pub path: String,
    pub role: Option<Role>,
    pub region: Option<String>,
    pub overwrite: bool,
    pub(crate) require: Option<Requirements>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Role {
    pub arn: String,
    pub external_id: Option<String>,
}

/// Who has a report sent.
#[derive(Clone, Copy)]
pub struct Sender<'a> {
    pub is_trusted: bool,
    /// A token's issuer may repeat an address that its user typed.
    pub must_be_verified: bool,
    /// The report's own.
    pub claims: &'a Claims,
}

impl Sender<'_> {
    fn owns(&self, recipient: &Recipient) -> bool {
        let values = |name: &str| self.claims.get(name).into_iter().flatten();
        let is_verified = !self.must_be_verified || values("email_verified").eq(["true"]);
        is_verified
            && values("email").filter_map(|own| own.parse::<Recipient>().ok()).any(|own| own.key() == recipient.key())
    }
}

impl Destination {
    /// With no recipient, whether the sender may use it at all. The error ends a sentence about the destination.
    pub fn admits(&self, sender: Sender, recipient: Option<&Recipient>) -> Result<(), String> {
        match (self, recipient) {
            (Self::Mail(mail), Some(to)) if !(sender.is_trusted || sender.owns(to) || mail.allows(to)) => Err(format!(
                "takes only the caller's own verified address and those that the catalog allows, and not {}",
                to.address
            )),
            (Self::Mail(_), _) => Ok(()),
            (Self::Path(path), _) => match &path.require {
                Some(require) => require.unmet(sender.claims).map_or(Ok(()), |unmet| Err(format!("requires {unmet}"))),
                None if sender.is_trusted => Ok(()),
                None => Err("is only for trusted callers and the catalog's schedules".into()),
            },
        }
    }
}

impl MailDestination {
    fn allows(&self, recipient: &Recipient) -> bool {
        let key = recipient.key();
        self.allow.iter().any(|allowed| if allowed.starts_with('@') { key.ends_with(allowed) } else { key == *allowed })
    }
}

impl PathDestination {
    pub fn requirements(&self) -> Option<&Requirements> {
        self.require.as_ref()
    }

    /// The path, with `*` for the segment that `require` has as the value of a tenant's claim. That folder is the
    /// tenant's own.
    pub(crate) fn path_without_its_tenant(&self, tenant_claims: &BTreeSet<&str>) -> String {
        let required = || self.require.iter().flat_map(|require| &require.claims);
        let is_required =
            |segment: &str| required().any(|(claim, value)| tenant_claims.contains(claim.as_str()) && value == segment);
        let segments: Vec<_> =
            self.path.split('/').map(|segment| if is_required(segment) { "*" } else { segment }).collect();
        segments.join("/")
    }

    /// The bucket, and the prefix in it. `None` for a folder.
    pub fn on_s3(&self) -> Option<(&str, &str)> {
        self.path.strip_prefix("s3://")?.split_once('/')
    }
}

impl Destinations {
    pub(crate) fn parse(document: TomlFile) -> Result<Self, Mistake> {
        let check = |(name, keys): (String, Keys)| match keys.check() {
            Ok(destination) => Ok((name, destination)),
            Err(fault) => Err(document.locate(fault.under(&[&name]))),
        };
        let by_name = document.parse::<IndexMap<String, Keys>>()?.into_iter().map(check).collect::<Result<_, _>>()?;
        Ok(Self { by_name, document })
    }

    /// A stack has no folders to write to.
    pub fn mistakes_on_a_stack(&self) -> impl Iterator<Item = Mistake> {
        let is_folder =
            |destination: &Destination| matches!(destination, Destination::Path(path) if path.on_s3().is_none());
        self.by_name.iter().filter(move |(_, destination)| is_folder(destination)).map(|(name, _)| {
            self.document
                .locate(Fault::at(&[name, "path"], "a folder works only locally; on a stack, `path` starts with s3://"))
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    email: Option<EmailKeys>,
    smtp: Option<SmtpKeys>,
    allow: Option<Vec<String>>,
    path: Option<String>,
    role: Option<Role>,
    require: Option<Requirements>,
    overwrite: Option<bool>,
    region: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EmailKeys {
    from: String,
    smtp: Option<SmtpKeys>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SmtpKeys {
    secret: String,
}

impl Keys {
    fn check(mut self) -> Result<Destination, Fault> {
        let for_mail = [("smtp", self.smtp.is_some()), ("allow", self.allow.is_some())];
        let for_paths = [
            ("role", self.role.is_some()),
            ("require", self.require.is_some()),
            ("overwrite", self.overwrite.is_some()),
        ];
        let refuse = |keys: &[(&str, bool)], owner: &str| match keys.iter().find(|(_, is_given)| *is_given) {
            Some((key, _)) => Err(Fault::at(&[key], format!("`{key}` applies only to a destination with `{owner}`"))),
            None => Ok(()),
        };
        match (self.email.take(), self.path.take()) {
            (Some(email), None) => refuse(&for_paths, "path").and_then(|()| self.mail(email)),
            (None, Some(path)) => refuse(&for_mail, "email").and_then(|()| self.path(&path)),
            _ => Err(Fault::at(&[], "a destination needs exactly one of `email` and `path`")),
        }
    }

    fn mail(self, email: EmailKeys) -> Result<Destination, Fault> {
        let from = email.from.parse().map_err(|why| Fault::at(&["email", "from"], why))?;
        let smtp_secret = email.smtp.or(self.smtp).map(|smtp| smtp.secret);
        smtp_secret.as_deref().map_or(Ok(()), secret::check_name).map_err(|why| Fault::at(&["email"], why))?;
        let allowed = |written: &String| {
            let key = match written.trim().strip_prefix('@') {
                Some(domain) => ascii_domain(domain).map(|domain| format!("@{domain}")),
                None => written.parse::<Recipient>().ok().map(|recipient| recipient.key()),
            };
            key.ok_or_else(|| {
                Fault::at(
                    &["allow"],
                    format!("`{written}` is neither an address nor a domain such as \"@example.com\""),
                )
            })
        };
        let allow = self.allow.iter().flatten().map(allowed).collect::<Result<_, _>>()?;
        Ok(Destination::Mail(MailDestination { from, smtp_secret, region: self.region, allow }))
    }

    fn path(self, written: &str) -> Result<Destination, Fault> {
        let (path, overwrite) = (format!("{}/", written.trim_end_matches('/')), self.overwrite == Some(true));
        let destination =
            PathDestination { path, role: self.role, region: self.region, overwrite, require: self.require };
        let is_bucket = |name: &str| {
            !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte))
        };
        let fault = match destination.on_s3() {
            _ if written.trim().is_empty() || written.contains(['{', '}']) => {
                ("path", "`path` is one fixed folder; a file's name takes placeholders")
            }
            Some((bucket, _)) if !is_bucket(bucket) => ("path", "`path` names no bucket, or holds credentials"),
            None if written.contains("://") => ("path", "`path` is a folder, or starts with s3://"),
            None if destination.role.is_some() => ("role", "`role` applies only to a path on S3"),
            _ if destination.role.as_ref().is_some_and(|role| !role.arn.starts_with("arn:")) => {
                ("role", "`arn` is a role's ARN, such as arn:aws:iam::111122223333:role/drop")
            }
            _ => return Ok(Destination::Path(destination)),
        };
        Err(Fault::at(&[fault.0], fault.1))
    }
}
