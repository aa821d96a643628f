use reportq_reports::{Meter, Metric};
use reportq_world::{RealWorld, World};
use serde_json::json;

/// CloudWatch's embedded metric format: a log line becomes metrics, with no call to make.
pub(crate) struct EmbeddedMetrics {
    pub stack: String,
}

impl Meter for EmbeddedMetrics {
    fn record(&self, values: &[(Metric, u64)]) {
        if values.is_empty() {
            return;
        }
        let metrics: Vec<_> =
            values.iter().map(|(metric, _)| json!({ "Name": format!("{metric:?}"), "Unit": metric.unit() })).collect();
        let mut line = json!({
            "_aws": {
                "Timestamp": RealWorld.now().timestamp_millis(),
                "CloudWatchMetrics": [{ "Namespace": "reportq", "Dimensions": [["Stack"]], "Metrics": metrics }],
            },
            "Stack": self.stack,
        });
        for (metric, value) in values {
            line[format!("{metric:?}")] = json!(value);
        }
        println!("{line}");
    }
}
