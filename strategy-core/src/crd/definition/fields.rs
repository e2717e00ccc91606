//! The fields of `apiextensions.k8s.io/v1`.

use crate::crd::go_type::GoType::{self, Any, Either, Flag, Integer, List, Map, Number, Struct, Text, Time};
use crate::crd::go_type::Presence::{Always, OmitEmpty, Pointer};

pub(super) static DEFINITION: GoType = Struct(&[
    ("apiVersion", OmitEmpty, &Text),
    ("kind", OmitEmpty, &Text),
    ("metadata", Pointer, &Any),
    ("spec", Always, &SPEC),
    ("status", Always, &STATUS),
]);

static SPEC: GoType = Struct(&[
    ("conversion", Pointer, &Struct(&[("strategy", Always, &Text), ("webhook", Pointer, &WEBHOOK)])),
    ("group", Always, &Text),
    ("names", Always, &NAMES),
    ("preserveUnknownFields", OmitEmpty, &Flag),
    ("scope", Always, &Text),
    ("versions", Always, &List(&VERSION)),
]);

static STATUS: GoType = Struct(&[
    ("acceptedNames", Always, &NAMES),
    ("conditions", Always, &List(&CONDITION)),
    ("storedVersions", Always, &List(&Text)),
]);

static CONDITION: GoType = Struct(&[
    ("lastTransitionTime", Always, &Time),
    ("message", OmitEmpty, &Text),
    ("reason", OmitEmpty, &Text),
    ("status", Always, &Text),
    ("type", Always, &Text),
]);

static NAMES: GoType = Struct(&[
    ("categories", OmitEmpty, &List(&Text)),
    ("kind", Always, &Text),
    ("listKind", OmitEmpty, &Text),
    ("plural", Always, &Text),
    ("shortNames", OmitEmpty, &List(&Text)),
    ("singular", OmitEmpty, &Text),
]);

static WEBHOOK: GoType =
    Struct(&[("clientConfig", Pointer, &CLIENT_CONFIG), ("conversionReviewVersions", Always, &List(&Text))]);

static CLIENT_CONFIG: GoType =
    Struct(&[("caBundle", OmitEmpty, &Text), ("service", Pointer, &SERVICE), ("url", Pointer, &Text)]);

static SERVICE: GoType = Struct(&[
    ("name", Always, &Text),
    ("namespace", Always, &Text),
    ("path", Pointer, &Text),
    ("port", Pointer, &Integer),
]);

static VERSION: GoType = Struct(&[
    ("additionalPrinterColumns", OmitEmpty, &List(&COLUMN)),
    ("deprecated", OmitEmpty, &Flag),
    ("deprecationWarning", Pointer, &Text),
    ("name", Always, &Text),
    ("schema", Pointer, &Struct(&[("openAPIV3Schema", Pointer, &SCHEMA)])),
    ("selectableFields", OmitEmpty, &List(&Struct(&[("jsonPath", Always, &Text)]))),
    ("served", Always, &Flag),
    ("storage", Always, &Flag),
    ("subresources", Pointer, &Struct(&[("scale", Pointer, &SCALE), ("status", Pointer, &Struct(&[]))])),
]);

static COLUMN: GoType = Struct(&[
    ("description", OmitEmpty, &Text),
    ("format", OmitEmpty, &Text),
    ("jsonPath", Always, &Text),
    ("name", Always, &Text),
    ("priority", OmitEmpty, &Integer),
    ("type", Always, &Text),
]);

static SCALE: GoType = Struct(&[
    ("labelSelectorPath", Pointer, &Text),
    ("specReplicasPath", Always, &Text),
    ("statusReplicasPath", Always, &Text),
]);

static SCHEMA: GoType = Struct(&[
    ("type", OmitEmpty, &Text),
    ("description", OmitEmpty, &Text),
    ("properties", OmitEmpty, &Map(&SCHEMA)),
    ("$ref", Pointer, &Text),
    ("$schema", OmitEmpty, &Text),
    ("additionalItems", Pointer, &Either(&SCHEMA, &Flag)),
    ("additionalProperties", Pointer, &Either(&SCHEMA, &Flag)),
    ("allOf", OmitEmpty, &List(&SCHEMA)),
    ("anyOf", OmitEmpty, &List(&SCHEMA)),
    ("default", Pointer, &Any),
    ("definitions", OmitEmpty, &Map(&SCHEMA)),
    ("dependencies", OmitEmpty, &Map(&Any)),
    ("enum", OmitEmpty, &List(&Any)),
    ("example", Pointer, &Any),
    ("exclusiveMaximum", OmitEmpty, &Flag),
    ("exclusiveMinimum", OmitEmpty, &Flag),
    ("externalDocs", Pointer, &Struct(&[("description", OmitEmpty, &Text), ("url", OmitEmpty, &Text)])),
    ("format", OmitEmpty, &Text),
    ("id", OmitEmpty, &Text),
    ("items", Pointer, &Either(&SCHEMA, &List(&SCHEMA))),
    ("maxItems", Pointer, &Integer),
    ("maxLength", Pointer, &Integer),
    ("maxProperties", Pointer, &Integer),
    ("maximum", Pointer, &Number),
    ("minItems", Pointer, &Integer),
    ("minLength", Pointer, &Integer),
    ("minProperties", Pointer, &Integer),
    ("minimum", Pointer, &Number),
    ("multipleOf", Pointer, &Number),
    ("not", Pointer, &SCHEMA),
    ("nullable", OmitEmpty, &Flag),
    ("oneOf", OmitEmpty, &List(&SCHEMA)),
    ("pattern", OmitEmpty, &Text),
    ("patternProperties", OmitEmpty, &Map(&SCHEMA)),
    ("required", OmitEmpty, &List(&Text)),
    ("title", OmitEmpty, &Text),
    ("uniqueItems", OmitEmpty, &Flag),
    ("x-kubernetes-embedded-resource", OmitEmpty, &Flag),
    ("x-kubernetes-int-or-string", OmitEmpty, &Flag),
    ("x-kubernetes-list-map-keys", OmitEmpty, &List(&Text)),
    ("x-kubernetes-list-type", Pointer, &Text),
    ("x-kubernetes-map-type", Pointer, &Text),
    ("x-kubernetes-preserve-unknown-fields", Pointer, &Flag),
    ("x-kubernetes-validations", OmitEmpty, &List(&RULE)),
]);

static RULE: GoType = Struct(&[
    ("fieldPath", OmitEmpty, &Text),
    ("message", OmitEmpty, &Text),
    ("messageExpression", OmitEmpty, &Text),
    ("optionalOldSelf", Pointer, &Flag),
    ("reason", Pointer, &Text),
    ("rule", Always, &Text),
]);
