//! The calls to Athena, and what their answers mean for a report.

use aws_sdk_athena::{
    Client,
    error::{ProvideErrorMetadata, SdkError},
    types::{ColumnInfo, QueryExecutionContext, QueryExecutionState, QueryExecutionStatus, ResultConfiguration},
};
use reportq_table::{AthenaQuery, Result, SourceError, in_full};

use crate::aws;

const THROTTLED: [&str; 2] = ["TooManyRequestsException", "ThrottlingException"];

#[derive(Clone)]
pub struct Athena(Client);

pub enum Started {
    Query(String),
    /// The account is at its quota of queries.
    Throttled,
}

pub struct Execution {
    pub state: State,
    pub scanned_bytes: u64,
    pub result_file: Option<String>,
}

pub enum State {
    /// Or queued, to which a running query can go back.
    Running,
    Succeeded,
    Failed(SourceError),
}

impl Athena {
    pub async fn in_region(region: Option<&str>) -> Result<Self> {
        Ok(Self(Client::new(&aws::config_in(region).await?)))
    }

    /// One `token` always gives one query, however often it is sent.
    pub async fn start(&self, query: &AthenaQuery, token: Option<String>) -> Result<Started> {
        let place = &query.place;
        let context = QueryExecutionContext::builder().database(&place.database).set_catalog(place.catalog.clone());
        let output = place.output.as_ref().map(|output| ResultConfiguration::builder().output_location(output).build());
        let request = self.0.start_query_execution().query_string(&query.sql).work_group(&place.workgroup);
        let request = request.query_execution_context(context.build()).set_result_configuration(output);
        match request.set_client_request_token(token).send().await {
            Ok(started) => Ok(Started::Query(started.query_execution_id.unwrap_or_default())),
            Err(error) if error.code().is_some_and(|code| THROTTLED.contains(&code)) => Ok(Started::Throttled),
            Err(error) => Err(failure(&error)),
        }
    }

    pub async fn execution(&self, id: &str) -> Result<Execution> {
        let execution = match self.0.get_query_execution().query_execution_id(id).send().await {
            Ok(answer) => answer.query_execution,
            // It will be asked again.
            Err(error) if error.code().is_some_and(|code| THROTTLED.contains(&code)) => None,
            Err(error) => return Err(failure(&error)),
        };
        let execution = execution.as_ref();
        let scanned = execution.and_then(|execution| execution.statistics()?.data_scanned_in_bytes());
        let workgroup = execution.and_then(|execution| execution.work_group()).unwrap_or_default();
        Ok(Execution {
            state: execution
                .and_then(|execution| execution.status())
                .map_or(State::Running, |status| state(status, workgroup)),
            scanned_bytes: scanned.and_then(|bytes| bytes.try_into().ok()).unwrap_or(0),
            result_file: execution.and_then(|execution| execution.result_configuration()?.output_location.clone()),
        })
    }

    pub(super) async fn columns(&self, id: &str) -> Result<Vec<ColumnInfo>> {
        let answer = self.0.get_query_results().query_execution_id(id).max_results(1).send().await;
        let results = answer.map_err(|error| failure(&error))?.result_set;
        let columns = results.and_then(|results| results.result_set_metadata?.column_info);
        columns.filter(|columns| !columns.is_empty()).ok_or_else(crate::database::returns_no_rows)
    }
}

fn state(status: &QueryExecutionStatus, workgroup: &str) -> State {
    let error = status.athena_error();
    let reason = status.state_change_reason().or(error.and_then(|error| error.error_message())).unwrap_or("no reason");
    let (says, lower) = (format!("Athena says: {reason:.2000}"), reason.to_lowercase());
    State::Failed(match status.state() {
        Some(QueryExecutionState::Succeeded) => return State::Succeeded,
        Some(QueryExecutionState::Failed | QueryExecutionState::Cancelled) if lower.contains("bytes scanned limit") => {
            SourceError::refused(format!(
                "the query passed the scan limit of the workgroup `{workgroup}`. Filter by the table's partitions, or \
                 raise that workgroup's `BytesScannedCutoffPerQuery`. {says}"
            ))
        }
        Some(QueryExecutionState::Cancelled) => {
            SourceError::refused(format!("the query was stopped on Athena. {says}"))
        }
        Some(QueryExecutionState::Failed) if error.is_some_and(|error| error.retryable) => {
            SourceError::unavailable(says)
        }
        Some(QueryExecutionState::Failed)
            if ["permission", "access denied", "not authorized"].iter().any(|sign| lower.contains(sign)) =>
        {
            SourceError::refused(says)
        }
        Some(QueryExecutionState::Failed) => SourceError::sql(says),
        _ => return State::Running,
    })
}

fn failure<E: ProvideErrorMetadata + std::error::Error + 'static>(error: &SdkError<E>) -> SourceError {
    let cause = error.message().map_or_else(|| in_full(error), str::to_owned);
    match error.code() {
        Some("InvalidRequestException" | "ValidationException") => {
            SourceError::sql(format!("Athena says: {cause:.2000}"))
        }
        Some("AccessDeniedException" | "AccessDenied" | "UnrecognizedClientException") => SourceError::refused(
            format!("Athena may not be used; list the workgroup in the stack's `AthenaWorkgroups`. AWS says: {cause}"),
        ),
        _ => SourceError::unavailable(format!("cannot reach Athena: {cause:.400}")),
    }
}
