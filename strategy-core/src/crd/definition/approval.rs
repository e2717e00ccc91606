//! A definition in one of Kubernetes' own groups must say who approved it, or that nobody did.

use jiff::Timestamp;
use serde_json::Value;

use super::edit::report_condition;
use super::errors::Errors;
use crate::FieldPath;
use crate::json::text;

const ANNOTATION: &str = "api-approved.kubernetes.io";

pub(crate) fn is_protected(crd: &Value) -> bool {
    let group = format!(".{}", text(&crd["spec"]["group"]));
    group.ends_with(".k8s.io") || group.ends_with(".kubernetes.io")
}

fn approval(crd: &Value) -> &Value {
    &crd["metadata"]["annotations"][ANNOTATION]
}

fn is_waived(crd: &Value) -> bool {
    text(approval(crd)).starts_with("unapproved")
}

pub(super) fn check(crd: &Value, errors: &mut Errors) {
    if is_protected(crd) && !is_waived(crd) && !text(approval(crd)).contains("://") {
        let detail = "protected groups must have this annotation, with a URL or a reason starting with \"unapproved\"";
        errors.expected(FieldPath::from("metadata.annotations").key(ANNOTATION), approval(crd), detail);
    }
}

pub(super) fn report(crd: &mut Value, now: Timestamp) {
    if is_protected(crd) {
        let (holds, reason, message) = if is_waived(crd) {
            (false, "UnapprovedAnnotation", format!("not approved: {}", approval(crd)))
        } else {
            (true, "ApprovedAnnotation", format!("approved in {}", text(approval(crd))))
        };
        report_condition(crd, "KubernetesAPIApprovalPolicyConformant", holds, reason, &message, now);
    }
}
