use serde_json::{Value, json};
use utoipa::OpenApi;

use crate::{Problem, problem::MEDIA_TYPE};

#[derive(OpenApi)]
#[openapi(
    info(title = "reportq", description = "Ask for a report, get a hashcode at once, and fetch the file by it."),
    components(schemas(Problem))
)]
struct Base;

/// Joins the groups of routes, and adds what they all share.
pub(crate) fn document(groups: impl IntoIterator<Item = utoipa::openapi::OpenApi>) -> Value {
    let mut document = json!(groups.into_iter().fold(Base::openapi(), utoipa::openapi::OpenApi::merge_from));
    document["components"]["securitySchemes"] = json!({ "bearer": {
        "type": "http",
        "scheme": "bearer",
        "description": "A JWT, or a token from `--callers`. A stack with IAM authorization takes a SigV4 signature instead.",
    }});
    document["security"] = json!([{ "bearer": [] }]);
    let paths = document["paths"].as_object_mut().into_iter().flatten();
    for (_, operation) in paths.flat_map(|(_, path)| path.as_object_mut().into_iter().flatten()) {
        describe_problems(&mut operation["responses"]);
    }
    document
}

/// Every route can give these three, and every refusal has the same body.
fn describe_problems(responses: &mut Value) {
    if responses["400"].is_null() {
        responses["400"] = json!({ "description": "A query key is unknown, or its value is wrong" });
    }
    responses["401"] = json!({ "description": "The caller is not authenticated" });
    responses["503"] = json!({ "description": "Storage did not answer; try again" });
    for (_, response) in responses.as_object_mut().into_iter().flatten().filter(|(status, _)| status.as_str() >= "400")
    {
        response["content"] = json!({ MEDIA_TYPE: { "schema": { "$ref": "#/components/schemas/Problem" } } });
    }
}
