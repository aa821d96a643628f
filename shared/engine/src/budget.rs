//! How much memory one report's sorts, joins and aggregates may hold.

use bytesize::ByteSize;
use reportq_reports::setting;

const ON_A_LAPTOP: usize = 2 << 30;
/// The rest is for batches in flight, the writers and the upload, which DataFusion does not count.
const PERCENT_OF_LAMBDA: usize = 50;

pub(crate) fn from_env() -> Result<usize, String> {
    let of_lambda =
        setting::<usize>("AWS_LAMBDA_FUNCTION_MEMORY_SIZE")?.map(|mib| (mib << 20) / 100 * PERCENT_OF_LAMBDA);
    Ok(setting::<ByteSize>("REPORTQ_MEMORY_BUDGET")?
        .map(|size| size.as_u64() as usize)
        .or(of_lambda)
        .unwrap_or(ON_A_LAPTOP))
}
