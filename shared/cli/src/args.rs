use std::{net::SocketAddr, path::PathBuf};

use clap::{Args, Parser, Subcommand, ValueEnum};
use reportq_catalog::{Claims, Deliver, Format};
use reportq_client::{Endpoint, server_address};
use reportq_reports::Hashcode;
use reportq_server::Origin;
use url::Url;

pub const DEFAULT_ADDRESS: &str = "127.0.0.1:8080";

static VERSION: std::sync::LazyLock<String> =
    std::sync::LazyLock::new(|| format!("{} (time zones {})", env!("CARGO_PKG_VERSION"), chrono_tz::IANA_TZDB_VERSION));

/// Asynchronous reports: ask, get a hashcode at once, fetch the file by it.
#[derive(Parser)]
#[command(name = "reportq", version = VERSION.as_str())]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print JSON in place of text
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Write the sample catalog
    Init { dir: PathBuf },
    /// Check every definition, plan its SQL, and show how its tables are read
    Check {
        #[command(flatten)]
        folders: Folders,
        /// Pass over the tables that cannot be reached from here. Without it, they are a failure
        #[arg(long)]
        offline: bool,
        #[command(flatten)]
        claims: GivenClaims,
    },
    /// Draft access.toml, or show how its rules apply to a report
    #[command(subcommand)]
    Access(Access),
    /// Ask for a report, wait for it, and download it
    Run(Box<Run>),
    /// Serve the API and the console, and make reports, on this machine
    Serve {
        #[command(flatten)]
        folders: Folders,
        /// Any address but loopback needs --callers
        #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS, value_parser = socket_address)]
        listen: SocketAddr,
        /// A TOML file of callers and their bearer tokens
        #[arg(long, value_name = "FILE")]
        callers: Option<PathBuf>,
        /// A web origin whose pages may call the API and fetch files; repeat it, or use commas
        #[arg(long, value_name = "ORIGIN", value_delimiter = ',')]
        cors: Vec<Origin>,
        #[command(flatten)]
        claims: GivenClaims,
    },
    /// Check the catalog, upload it, and switch a stack to it
    Publish {
        #[arg(long, value_name = "NAME")]
        stack: String,
        /// The catalog's folder
        #[arg(long, value_name = "DIR", default_value = ".")]
        catalog: PathBuf,
        #[command(flatten)]
        claims: GivenClaims,
    },
    /// Show a report; with -o, wait for it and download it
    Get {
        hashcode: Hashcode,
        /// A file, a folder, or - for standard output
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        #[command(flatten)]
        target: Target,
    },
    /// List your reports, newest first
    List {
        /// List the dead letters of every caller instead
        #[arg(long)]
        dead_letters: bool,
        /// Only the reports that this schedule made
        #[arg(long, value_name = "ID", conflicts_with = "dead_letters", value_parser = schedule_id)]
        schedule: Option<String>,
        #[command(flatten)]
        limit: Limit,
        #[command(flatten)]
        target: Target,
    },
    /// Stop a queued or running report
    Cancel {
        hashcode: Hashcode,
        #[command(flatten)]
        target: Target,
    },
    /// Remove a report and its file now
    Delete {
        hashcode: Hashcode,
        #[command(flatten)]
        target: Target,
    },
    /// List, show, run and delete schedules
    #[command(subcommand)]
    Schedules(Schedules),
    /// Run dead letters again: the ones named, or all
    Redrive {
        hashcodes: Vec<Hashcode>,
        #[command(flatten)]
        target: Target,
    },
    /// List the outbox's events, or resend one
    Events {
        #[arg(value_enum, default_value = "pending", value_name = "WHICH")]
        which: Events,
        /// Send this event now
        #[arg(long, value_name = "ID")]
        resend: Option<String>,
        #[command(flatten)]
        limit: Limit,
        #[command(flatten)]
        target: Target,
    },
    /// Serve the web console on loopback, for a stack, a server or a local catalog
    Console {
        #[arg(long, value_name = "ADDR", default_value = DEFAULT_ADDRESS, value_parser = socket_address)]
        listen: SocketAddr,
        #[command(flatten)]
        target: Target,
    },
    /// Print the OpenAPI document for a catalog, with each report's parameters typed
    Openapi {
        /// The catalog's folder
        #[arg(long, value_name = "DIR", default_value = ".")]
        catalog: PathBuf,
    },
    /// Print the JSON Schema of a definition file or of access.toml, for editors
    Schema {
        #[arg(value_enum, default_value = "definition", value_name = "FILE")]
        file: SchemaOf,
    },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
pub enum Access {
    /// Print a draft of access.toml, from the columns and foreign keys of the catalog's tables
    Suggest {
        /// The catalog's folder
        #[arg(long, value_name = "DIR", default_value = ".")]
        catalog: PathBuf,
        /// The column that tells a row's tenant; repeat it if tables spell it differently [default: guessed]
        #[arg(long = "column", value_name = "NAME")]
        columns: Vec<String>,
        /// The claim that names a caller's tenant [default: guessed]
        #[arg(long, value_name = "CLAIM")]
        tenant: Option<String>,
    },
    /// Show the rule for each table that a report reads, and the SQL that its databases will get
    Explain {
        report: String,
        /// The catalog's folder
        #[arg(long, value_name = "DIR", default_value = ".")]
        catalog: PathBuf,
        #[command(flatten)]
        claims: GivenClaims,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum SchemaOf {
    Definition,
    Access,
}

#[derive(Subcommand)]
pub enum Schedules {
    /// List your schedules, and for an operator the catalog's
    List {
        /// List every caller's instead
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        limit: Limit,
        #[command(flatten)]
        target: Target,
    },
    /// Show a schedule, with its next and past runs
    Show {
        #[arg(value_parser = schedule_id)]
        id: String,
        #[command(flatten)]
        limit: Limit,
        #[command(flatten)]
        target: Target,
    },
    /// Run a schedule now, and wait for its reports and their deliveries
    Run {
        #[arg(value_parser = schedule_id)]
        id: String,
        /// Print the run and stop
        #[arg(long)]
        no_wait: bool,
        #[command(flatten)]
        target: Target,
    },
    /// Remove a schedule of yours, or as an operator any caller's
    Delete {
        #[arg(value_parser = schedule_id)]
        id: String,
        #[command(flatten)]
        target: Target,
    },
}

#[derive(Args)]
pub struct Run {
    pub report: String,
    /// A parameter; repeat it for each item of a list
    #[arg(short, long = "param", value_name = "NAME=VALUE", value_parser = pair)]
    pub params: Vec<(String, String)>,
    /// csv, xlsx, pdf, html, jsonl or parquet [default: from -o's extension, or csv]
    #[arg(short, long)]
    pub format: Option<Format>,
    /// The IANA time zone that the SQL runs in [default: UTC]
    #[arg(long, value_name = "TZ")]
    pub timezone: Option<String>,
    /// Which columns, in which order [default: all that are not hidden]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub columns: Option<Vec<String>>,
    /// Columns to sort by; - before one is descending
    #[arg(long, value_name = "-A,B", value_delimiter = ',', allow_hyphen_values = true)]
    pub sort: Vec<String>,
    /// A BCP 47 tag, such as de-CH [default: the definition's]
    #[arg(long, value_name = "TAG")]
    pub locale: Option<String>,
    /// The file's name without its extension; it may hold {report}, {date} and any {parameter}
    #[arg(long, value_name = "NAME")]
    pub filename: Option<String>,
    /// A file, a folder, or - for standard output [default: the file's own name]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// A JSON file with the rows of each inline table
    #[arg(long, value_name = "FILE")]
    pub data: Option<PathBuf>,
    /// Accept an equal run that started less than this long ago
    #[arg(long, value_name = "SECONDS")]
    pub max_age: Option<u64>,
    /// A label for the person that the report is for
    #[arg(long)]
    pub user: Option<String>,
    /// Send the file too, as in '{"destination": "mail", "to": ["jo@example.com"]}'; repeat it for each destination
    #[arg(long, value_name = "JSON", value_parser = deliver, conflicts_with = "watch")]
    pub deliver: Vec<Deliver>,
    /// Print the hashcode and stop
    #[arg(long, conflicts_with = "output")]
    pub no_wait: bool,
    /// Make the file again whenever the local catalog changes
    #[arg(long, conflicts_with_all = ["no_wait", "max_age", "url", "stack"])]
    pub watch: bool,
    #[command(flatten)]
    pub target: Target,
}

#[derive(Args, Clone)]
pub struct Folders {
    /// The catalog's folder [default: .]
    #[arg(long, value_name = "DIR")]
    pub catalog: Option<PathBuf>,
    /// Where reports are kept [default: .reportq in the catalog]
    #[arg(long, value_name = "DIR")]
    pub state: Option<PathBuf>,
}

#[derive(Args, Clone)]
pub struct GivenClaims {
    /// A claim to act under. For a check, it picks the tenant whose database or path is read
    #[arg(long = "claim", value_name = "NAME=VALUE", value_parser = pair)]
    pub claims: Vec<(String, String)>,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Where")]
pub struct Target {
    #[command(flatten)]
    pub folders: Folders,
    #[command(flatten)]
    pub claims: GivenClaims,
    /// A running server. With --stack, the address of the stack's API
    #[arg(long, conflicts_with_all = ["catalog", "state"], value_parser = server_address)]
    pub url: Option<Url>,
    /// A deployed stack, called with your AWS credentials
    #[arg(long, value_name = "NAME", conflicts_with_all = ["catalog", "state"])]
    pub stack: Option<String>,
    /// A bearer token, for a server with --callers or a JWT stack
    #[arg(long, env = "REPORTQ_TOKEN", hide_env_values = true)]
    pub token: Option<String>,
}

#[derive(Args, Clone, Copy)]
pub struct Limit {
    /// The most to list
    #[arg(long, value_name = "N", default_value_t = 50)]
    pub limit: usize,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Events {
    Pending,
    History,
    Dead,
}

impl Folders {
    pub fn catalog(&self) -> PathBuf {
        self.catalog.clone().unwrap_or_else(|| ".".into())
    }

    pub fn state(&self) -> PathBuf {
        self.state.clone().unwrap_or_else(|| self.catalog().join(".reportq"))
    }
}

impl GivenClaims {
    pub fn by_name(&self) -> Claims {
        let mut claims = Claims::new();
        for (name, value) in &self.claims {
            claims.entry(name.clone()).or_default().push(value.clone());
        }
        claims
    }
}

impl Target {
    pub fn is_local(&self) -> bool {
        self.url.is_none() && self.stack.is_none()
    }

    /// For a command that has no request to pass them in.
    pub fn refuse_remote_claims(&self) -> anyhow::Result<()> {
        anyhow::ensure!(
            self.is_local() || self.claims.claims.is_empty(),
            "with --url or --stack, only `run` takes --claim"
        );
        Ok(())
    }

    pub fn endpoint(&self) -> Endpoint {
        Endpoint { url: self.url.clone(), stack: self.stack.clone(), token: self.token.clone() }
    }

    /// The flags that reach this target again, each with a space before it.
    pub fn flags(&self) -> String {
        let folder = |path: &Option<PathBuf>| path.as_ref().map(|path| path.display().to_string());
        let flags = [
            ("catalog", folder(&self.folders.catalog)),
            ("state", folder(&self.folders.state)),
            ("stack", self.stack.clone()),
            ("url", self.url.as_ref().map(ToString::to_string)),
        ];
        let is_plain = |value: &str| value.chars().all(|c| c.is_alphanumeric() || "-_./:".contains(c));
        let quote =
            |value: String| if is_plain(&value) { value } else { format!("'{}'", value.replace('\'', r"'\''")) };
        flags.into_iter().filter_map(|(flag, value)| Some(format!(" --{flag} {}", quote(value?)))).collect()
    }
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.trim().to_owned(), value.to_owned())).ok_or("write it as NAME=VALUE")
}

fn deliver(text: &str) -> serde_json::Result<Deliver> {
    serde_json::from_str(text)
}

fn schedule_id(text: &str) -> Result<String, &'static str> {
    let is_id = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    is_id
        .then(|| text.to_owned())
        .ok_or("write an id from `reportq schedules list`; a catalog's is its file's name without .toml")
}

fn socket_address(text: &str) -> Result<SocketAddr, &'static str> {
    text.replacen("localhost:", "127.0.0.1:", 1)
        .parse()
        .map_err(|_| "write an address and a port, such as 127.0.0.1:8080")
}
