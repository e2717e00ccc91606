//! A review is read and admitted as a new object is. A plugin fills in the answer, and nothing is stored.

use super::Write;
use crate::registry::{Answer, ApiError, Body, Registry, Target, Verb, WriteOptions};

impl Registry {
    pub async fn review(&self, target: &Target, body: Body, options: &WriteOptions) -> Result<Answer, ApiError> {
        let mut write = Write::with_options(self, target, Verb::Create, options);
        write.check(options, "CreateOptions")?;
        let mut review = write.creation(body).await?;
        write.warnings.extend(self.admit_action(target, &mut review.object, options).await?);
        // These two answer with a new object.
        let is_echoed = !["SelfSubjectReview", "SelfSubjectRulesReview"].contains(&&*target.resource.kind);
        let object = if is_echoed { review.into_value() } else { review.object };
        Ok(Answer { object: object.into(), code: 201, warnings: write.warnings })
    }
}
