//! Turns what API Gateway's authorizer has verified into a caller.

use std::collections::BTreeMap;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use lambda_http::aws_lambda_events::apigw::{
    ApiGatewayRequestAuthorizer, ApiGatewayRequestAuthorizerIamDescription as Iam,
    ApiGatewayRequestAuthorizerJwtDescription as Jwt,
};
use reportq_catalog::Claims;
use reportq_reports::{Author, Caller, Directory, setting};
use serde_json::value::RawValue;

/// Who may call this stack.
pub(crate) struct Access {
    auth: Auth,
    operators: Vec<Principal>,
    trusted: Vec<Principal>,
}

/// The template's `Auth` parameter.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Auth {
    Iam,
    Jwt,
}

/// An IAM identity, without a role's session name, which its holder chooses, or its path, which sessions omit.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Principal {
    account: String,
    kind: String,
    name: String,
}

impl Principal {
    fn caller_id(&self) -> String {
        format!("iam:{}:{}/{}", self.account, self.kind, self.name)
    }

    fn parse(arn: &str) -> Option<Self> {
        let [_, _, _, _, account, resource] = arn.trim().splitn(6, ':').collect::<Vec<_>>()[..] else { return None };
        let (kind, name) = match resource.split('/').collect::<Vec<_>>()[..] {
            ["assumed-role", role, _, ..] => ("role", role),
            [kind, .., name] => (kind, name),
            [root] => (root, root),
            [] => return None,
        };
        Some(Self { account: account.into(), kind: kind.into(), name: name.into() })
    }
}

impl Access {
    pub fn from_env() -> Result<Self, String> {
        let text = |name| setting::<String>(name).map(Option::unwrap_or_default);
        Self::new(&text("REPORTQ_AUTH")?, &text("REPORTQ_OPERATORS")?, &text("REPORTQ_TRUSTED_CALLERS")?)
    }

    fn new(auth: &str, operator_arns: &str, trusted_arns: &str) -> Result<Self, String> {
        let auth = match auth {
            "iam" => Auth::Iam,
            "jwt" => Auth::Jwt,
            _ => return Err("REPORTQ_AUTH must be iam or jwt".into()),
        };
        let principals = |arns: &str, what: &str| {
            let parse = |arn| Principal::parse(arn).ok_or_else(|| format!("the {what} `{arn}` is not an ARN"));
            arns.split(',').filter(|arn| !arn.trim().is_empty()).map(parse).collect::<Result<_, _>>()
        };
        Ok(Self {
            auth,
            operators: principals(operator_arns, "operator")?,
            trusted: principals(trusted_arns, "trusted caller")?,
        })
    }

    /// `None` for nobody, and an error for a caller of a kind that this stack does not take on any path.
    pub fn caller(
        &self,
        authorizer: &ApiGatewayRequestAuthorizer,
        authorization: &str,
    ) -> Result<Option<Caller>, &'static str> {
        match (&authorizer.jwt, &authorizer.iam) {
            (Some(_), _) if self.auth == Auth::Iam => Err("this stack takes IAM credentials, and no tokens"),
            (Some(jwt), _) => Ok(from_jwt(jwt, authorization)),
            (None, Some(iam)) => match from_iam(iam, self) {
                Some(caller) if self.auth == Auth::Jwt && !caller.operator && !caller.trusted => {
                    Err("on this stack, only operators and trusted callers may call with IAM credentials")
                }
                caller => Ok(caller),
            },
            (None, None) => Ok(None),
        }
    }
}

/// IAM and the tokens' issuer cannot be asked, so only the stack's own lists can have changed.
impl Directory for Access {
    fn find(&self, author: &Author) -> Option<Caller> {
        let is_among = |principals: &[Principal]| principals.iter().any(|principal| principal.caller_id() == author.id);
        let (operator, trusted) = (is_among(&self.operators), is_among(&self.trusted));
        let may_call = match self.auth {
            Auth::Iam => author.id.starts_with("iam:"),
            Auth::Jwt => author.id.starts_with("jwt:") || operator || trusted,
        };
        may_call.then(|| Caller { id: author.id.clone(), claims: author.claims.clone(), operator, trusted })
    }
}

fn from_iam(iam: &Iam, access: &Access) -> Option<Caller> {
    let principal = Principal::parse(iam.user_arn.as_deref()?)?;
    let mut claims = Claims::from([("account".into(), vec![principal.account.clone()])]);
    if principal.kind == "role" {
        claims.insert("role".into(), vec![principal.name.clone()]);
    }
    let id = principal.caller_id();
    // Everyone in a Cognito identity pool shares one role.
    match iam.cognito_identity.as_ref().and_then(|cognito| cognito.identity_id.clone()).filter(|id| !id.is_empty()) {
        Some(identity) => {
            claims.insert("identity_id".into(), vec![identity.clone()]);
            Some(Caller { id: format!("{id}:{identity}"), claims, operator: false, trusted: false })
        }
        None => {
            let (operator, trusted) = (access.operators.contains(&principal), access.trusted.contains(&principal));
            Some(Caller { id, claims, operator, trusted })
        }
    }
}

/// The gateway has verified the token, but flattens its claims: `["Former Admins"]` arrives as `[Former Admins]`, which
/// could be two values. So they are read from the token itself.
fn from_jwt(verified: &Jwt, authorization: &str) -> Option<Caller> {
    let claims = payload(authorization)?;
    let agreed = |name: &str| {
        let value = verified.claims.get(name).filter(|value| !value.is_empty())?;
        (claims.get(name)? == std::slice::from_ref(value)).then_some(value)
    };
    let id = format!("jwt:{}#{}", agreed("iss")?, agreed("sub")?);
    // Cognito marks an ID token, which says who someone is and not what they may call.
    let is_id_token = claims.get("token_use").is_some_and(|purpose| purpose == &["id"]);
    (!is_id_token).then_some(Caller { id, claims, operator: false, trusted: false })
}

/// `None` unless the header holds exactly one token.
fn payload(authorization: &str) -> Option<Claims> {
    let token = match authorization.split_whitespace().collect::<Vec<_>>()[..] {
        [scheme, token] if scheme.eq_ignore_ascii_case("bearer") => token,
        [token] => token,
        _ => return None,
    };
    let [_, payload, _] = token.split('.').collect::<Vec<_>>()[..] else { return None };
    let json = URL_SAFE_NO_PAD.decode(payload.trim_end_matches('=')).ok()?;
    let members: BTreeMap<String, &RawValue> = serde_json::from_slice(&json).ok()?;
    Some(members.into_iter().map(|(name, value)| (name, values(value))).collect())
}

/// A number keeps its digits, and an object stays JSON text.
fn values(claim: &RawValue) -> Vec<String> {
    let items = serde_json::from_str::<Vec<&RawValue>>(claim.get()).unwrap_or_else(|_| vec![claim]);
    let text = |item: &RawValue| serde_json::from_str(item.get()).unwrap_or_else(|_| item.get().to_owned());
    items.into_iter().filter(|item| item.get() != "null").map(text).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn call(auth: &str, authorizer: Value, authorization: &str) -> Result<Option<Caller>, &'static str> {
        let access =
            Access::new(auth, "arn:aws:iam::111122223333:role/team/oncall, ", "arn:aws:iam::111122223333:role/shop")
                .unwrap();
        access.caller(&serde_json::from_value(authorizer).unwrap(), authorization)
    }

    fn identify(authorizer: Value) -> Option<Caller> {
        call("iam", authorizer, "").unwrap()
    }

    fn token(payload: &Value) -> String {
        format!("Bearer e30.{}.c2ln", URL_SAFE_NO_PAD.encode(payload.to_string()))
    }

    fn verified() -> Value {
        json!({ "jwt": { "claims": { "iss": "i", "sub": "u1", "groups": "[Former Admins]" } } })
    }

    fn iam(arn: &str) -> Caller {
        identify(json!({ "iam": { "userArn": arn } })).unwrap()
    }

    #[test]
    fn the_sessions_of_a_role_are_one_caller() {
        let caller = iam("arn:aws:sts::111122223333:assumed-role/backend/task-1");
        assert_eq!(caller, iam("arn:aws:sts::111122223333:assumed-role/backend/task-2"));
        assert_eq!(caller.id, "iam:111122223333:role/backend");
        assert_eq!(json!(caller.claims), json!({ "account": ["111122223333"], "role": ["backend"] }));
    }

    #[test]
    fn only_a_listed_role_of_the_listed_account_is_an_operator() {
        assert!(iam("arn:aws:sts::111122223333:assumed-role/oncall/any").operator);
        assert!(!iam("arn:aws:sts::111122223333:assumed-role/backend/oncall").operator);
        assert!(!iam("arn:aws:sts::444455556666:assumed-role/oncall/any").operator);
        assert!(!iam("arn:aws:iam::111122223333:user/oncall").operator);
    }

    #[test]
    fn a_trusted_role_is_no_operator_and_no_identity_of_a_pool_is_trusted() {
        let arn = "arn:aws:sts::111122223333:assumed-role/shop/task";
        let shop = call("jwt", json!({ "iam": { "userArn": arn } }), "").unwrap().unwrap();
        assert!(shop.trusted && !shop.operator);
        assert!(!iam("arn:aws:sts::111122223333:assumed-role/oncall/any").trusted);
        let pooled = json!({ "iam": { "userArn": arn, "cognitoIdentity": { "amr": [], "identityId": "a" } } });
        assert!(!identify(pooled.clone()).unwrap().trusted);
        assert!(call("jwt", pooled, "").is_err());
    }

    #[test]
    fn the_people_of_an_identity_pool_are_told_apart() {
        let person = |id| {
            let arn = "arn:aws:sts::111122223333:assumed-role/pool/CognitoIdentityCredentials";
            identify(json!({ "iam": { "userArn": arn, "cognitoIdentity": { "amr": [], "identityId": id } } }))
                .unwrap()
                .id
        };
        assert_ne!(person("a"), person("b"));
    }

    #[test]
    fn a_token_gives_the_claims_of_its_payload_and_never_an_operator() {
        let payload = json!({
            "iss": "i", "sub": "u1", "groups": ["Former Admins"], "team": "[a b]", "org": 9007199254740993_u64, "none": null,
        });
        let caller = call("jwt", verified(), &token(&payload)).unwrap().unwrap();
        assert_eq!((caller.id.as_str(), caller.operator), ("jwt:i#u1", false));
        assert_eq!(
            json!(["groups", "team", "org", "none"].map(|name| &caller.claims[name])),
            json!([["Former Admins"], ["[a b]"], ["9007199254740993"], []])
        );
    }

    #[test]
    fn a_token_that_is_not_the_verified_one_or_is_an_id_token_is_nobody() {
        let good = token(&json!({ "iss": "i", "sub": "u1" }));
        let headers = [
            token(&json!({ "iss": "i", "sub": "u2" })),
            token(&json!({ "iss": "other", "sub": "u1" })),
            token(&json!({ "iss": "i" })),
            token(&json!({ "iss": "i", "sub": "u1", "token_use": "id" })),
            format!("{good},{good}"),
            String::new(),
        ];
        for header in headers {
            assert_eq!(call("jwt", verified(), &header), Ok(None), "{header}");
        }
        assert!(call("jwt", verified(), &good).unwrap().is_some());
        assert_eq!(identify(json!({})), None);
    }

    #[test]
    fn a_stack_takes_only_its_own_kind_of_caller_and_its_operators() {
        let role = |name| json!({ "iam": { "userArn": format!("arn:aws:sts::111122223333:assumed-role/{name}/s") } });
        assert!(call("jwt", role("backend"), "").is_err());
        assert!(call("jwt", role("oncall"), "").unwrap().unwrap().operator);
        assert!(call("iam", verified(), &token(&json!({ "iss": "i", "sub": "u1" }))).is_err());
    }
}
