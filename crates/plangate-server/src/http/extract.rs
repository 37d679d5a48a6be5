//! Axum extractors that report every failure as a [`Problem`].

use axum::Json;
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;

use super::Pass;
use crate::Caller;
use crate::problem::{Problem, Result};

/// The run id in the request path.
pub(super) struct RunId(pub String);

/// The query string.
pub(super) struct Params<T>(pub T);

/// The body, whatever its content type.
pub(super) struct TextBody(pub String);

/// A JSON body. An empty body is treated as `{}`.
pub(super) struct JsonBody<T>(pub T);

/// A caller with the approver role. The extractor rejects other roles before the body is parsed.
pub(super) struct Reviewer(pub Caller);

/// A caller who may see every run: an approver or an auditor.
pub(super) struct Reader(pub Caller);

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let pass =
            parts.extensions.get::<Pass>().ok_or_else(|| Problem::internal("the route has no guard"))?;
        Ok(pass.caller.clone())
    }
}

impl<S: Sync> FromRequestParts<S> for Reviewer {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let caller = Caller::from_request_parts(parts, state).await?;
        caller.require_approver().map(|()| Self(caller))
    }
}

impl<S: Sync> FromRequestParts<S> for Reader {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let caller = Caller::from_request_parts(parts, state).await?;
        caller.require_reader().map(|()| Self(caller))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for RunId {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let Path(id) = Path::from_request_parts(parts, state).await.map_err(Problem::bad_request)?;
        Ok(Self(id))
    }
}

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Params<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let Query(params) =
            Query::try_from_uri(&parts.uri).map_err(|error| Problem::bad_request(error.body_text()))?;
        Ok(Self(params))
    }
}

impl<S: Send + Sync> FromRequest<S> for TextBody {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let text = String::from_request(request, state)
            .await
            .map_err(|error| Problem::bad_request(error.body_text()))?;
        Ok(Self(text.strip_prefix('\u{FEFF}').map(str::to_owned).unwrap_or(text)))
    }
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequest<S> for JsonBody<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let TextBody(text) = TextBody::from_request(request, state).await?;
        let fields = plangate_check::numbers::parse(if text.trim().is_empty() { "{}" } else { &text })?;
        T::deserialize(fields).map(Self).map_err(Problem::bad_request)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => {
                Some([(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))])
            }
            StatusCode::TOO_MANY_REQUESTS => Some([(header::RETRY_AFTER, HeaderValue::from_static("1"))]),
            _ => None,
        };
        (self.status, advice, Json(self)).into_response()
    }
}
