//! A review is read and admitted as a new object is. A plugin fills in the answer, and nothing is stored.

use super::PendingWrite;
use crate::registry::{ApiError, ParsedBody, Registry, RequestTarget, WriteOptions, WriteResponse, WriteVerb};

impl Registry {
    pub async fn review(
        &self,
        target: &RequestTarget,
        body: ParsedBody,
        options: &WriteOptions,
    ) -> Result<WriteResponse, ApiError> {
        let mut write = PendingWrite::with_options(self, target, WriteVerb::Create, options);
        write.check(options, "CreateOptions")?;
        let mut review = write.creation(body).await?;
        write.warnings.extend(self.admit_action(target, &mut review.object, options).await?);
        // These two answer with a new object.
        let is_echoed = !["SelfSubjectReview", "SelfSubjectRulesReview"].contains(&&*target.resource.kind);
        let object = if is_echoed { review.into_value() } else { review.object };
        Ok(WriteResponse { object: object.into(), code: 201, warnings: write.warnings })
    }
}
