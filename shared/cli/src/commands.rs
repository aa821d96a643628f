mod access;
mod check;
mod deliveries;
mod file_name;
mod init;
mod inspect;
mod openapi;
mod operate;
mod publish;
mod run;
mod schedules;
mod serve;
mod wait;
mod watch;

use anyhow::Result;
use clap::CommandFactory;
use reportq_access::SuggestOptions;
use reportq_catalog::{Definition, access::AccessFile};

use crate::{
    args::{Access, Cli, Command, Schedules, SchemaOf, Target},
    client::{Client, Destination},
    local::{self, Use},
    output,
};

pub async fn execute(Cli { command, json }: Cli) -> Result<()> {
    match command {
        Command::Init { dir } => init::init(&dir, json),
        Command::Check { folders, offline, claims } => {
            check::check(&folders.catalog(), offline, &claims.by_name(), json).await
        }
        Command::Access(Access::Suggest { catalog, columns, tenant }) => {
            access::suggest(&catalog, SuggestOptions { columns, claim: tenant }, json).await
        }
        Command::Access(Access::Explain { report, catalog, claims }) => {
            access::explain(&catalog, &report, &claims.by_name(), json).await
        }
        Command::Publish { stack, catalog, claims } => {
            publish::publish(&stack, &catalog, &claims.by_name(), json).await
        }
        Command::Serve { folders, listen, callers, cors, claims } => {
            serve::serve(&folders, listen, callers.as_deref(), &cors, &claims).await
        }
        Command::Console { listen, target } => serve::console(&target, listen).await,
        Command::Run(args) => {
            if args.target.is_local() {
                local::require_catalog(&args.target.folders)?;
            }
            let run =
                async || connected(&args.target, Use::Run, async |client| run::run(client, &args, json).await).await;
            if args.watch { watch::watch(&args, run).await } else { run().await.map(drop) }
        }
        Command::Get { hashcode, output: Some(output), target } => {
            let destination = Destination::new(Some(&output))?;
            let fetch = async |client: &Client| {
                file_name::refuse_another_formats(client, hashcode, &destination).await?;
                wait::fetch(client, &target, hashcode, &destination, json).await.map(drop)
            };
            against(&target, fetch).await
        }
        Command::Get { hashcode, output: None, target } => {
            against(&target, async |client| inspect::get(client, hashcode, json).await).await
        }
        Command::List { dead_letters, schedule, limit, target } => {
            against(&target, async |client| {
                inspect::list(client, dead_letters, schedule.as_deref(), limit.limit, json).await
            })
            .await
        }
        Command::Events { resend: Some(id), target, .. } => {
            against(&target, async |client| operate::resend(client, &id, json).await).await
        }
        Command::Events { which, limit, target, .. } => {
            against(&target, async |client| inspect::events(client, which, limit.limit, json).await).await
        }
        Command::Cancel { hashcode, target } => {
            against(&target, async |client| operate::cancel(client, hashcode, json).await).await
        }
        Command::Delete { hashcode, target } => {
            against(&target, async |client| operate::delete(client, hashcode, json).await).await
        }
        Command::Redrive { hashcodes, target } => {
            against(&target, async |client| operate::redrive(client, &hashcodes, json).await).await
        }
        Command::Schedules(Schedules::List { all, limit, target }) => {
            against(&target, async |client| schedules::list(client, all, limit.limit, json).await).await
        }
        Command::Schedules(Schedules::Show { id, limit, target }) => {
            against(&target, async |client| schedules::show(client, &id, limit.limit, json).await).await
        }
        Command::Schedules(Schedules::Run { id, no_wait, target }) => {
            against(&target, async |client| schedules::run(client, &target, &id, no_wait, json).await).await
        }
        Command::Schedules(Schedules::Delete { id, target }) => {
            against(&target, async |client| schedules::delete(client, &id, json).await).await
        }
        Command::Openapi { catalog } => openapi::openapi(&catalog),
        Command::Schema { file: SchemaOf::Definition } => output::print_json(&Definition::json_schema()),
        Command::Schema { file: SchemaOf::Access } => output::print_json(&AccessFile::json_schema()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "reportq", &mut script);
            output::print(String::from_utf8_lossy(&script))
        }
    }
}

async fn against(target: &Target, command: impl AsyncFnOnce(&Client) -> Result<()>) -> Result<()> {
    target.refuse_remote_claims()?;
    connected(target, Use::Other, command).await
}

async fn connected<T>(target: &Target, purpose: Use, command: impl AsyncFnOnce(&Client) -> Result<T>) -> Result<T> {
    let client = Client::open(target, purpose).await?;
    let outcome = command(&client).await;
    client.close().await;
    outcome
}
