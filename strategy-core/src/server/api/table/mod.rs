//! The columns and cells that `kubectl get` prints.

#[cfg(feature = "builtin")]
mod builtin;
mod json_path;

use jiff::Timestamp;
use serde_json::{Value, json};

use self::json_path::JsonPath;
use crate::registry::{Registry, RequestTarget, Subresource};

pub(super) struct Table {
    columns: Vec<Column>,
    /// For the time: a watch's rows are made long after its table.
    registry: Registry,
}

struct Column {
    name: String,
    json_type: String,
    format: String,
    description: String,
    /// Above zero, only `-o wide` shows it.
    priority: i64,
    source: CellSource,
    /// The cell where the path finds nothing.
    if_absent: Value,
}

enum CellSource {
    /// `None` if the path cannot be read, which leaves the cells empty.
    Path(Option<JsonPath>),
    Computed(Compute),
}

type Compute = fn(&Value, Timestamp) -> Value;

impl Table {
    pub fn new(registry: &Registry, target: &RequestTarget) -> Self {
        let resource = &target.resource;
        let declared = resource.definition.as_ref().and_then(|version| version["additionalPrinterColumns"].as_array());
        let replicas = |name, compute| Column::new(name, "integer", CellSource::Computed(compute));
        let columns = match declared {
            _ if target.subresource == Some(Subresource::Scale) => vec![
                Column::name(),
                replicas("Desired", |scale, _| scale["spec"]["replicas"].as_i64().unwrap_or(0).into()),
                replicas("Available", |scale, _| scale["status"]["replicas"].as_i64().unwrap_or(0).into()),
                Column::age(),
            ],
            Some(declared) if !declared.is_empty() => {
                [Column::name()].into_iter().chain(declared.iter().map(Column::declared)).collect()
            }
            #[cfg(feature = "builtin")]
            _ if resource.origin == crate::registry::Origin::Builtin => builtin::columns(&resource.kind),
            _ => vec![Column::name(), Column::age()],
        };
        Self { columns, registry: registry.clone() }
    }

    pub fn definitions(&self) -> Value {
        let define = |Column { name, json_type, format, description, priority, .. }: &Column| json!({"name": name, "type": json_type, "format": format, "description": description, "priority": priority});
        self.columns.iter().map(define).collect()
    }

    pub fn cells(&self, object: &Value) -> Value {
        let now = self.registry.now();
        self.columns.iter().map(|column| column.cell(object, now)).collect()
    }
}

impl Column {
    fn new(name: &str, json_type: &str, source: CellSource) -> Self {
        let (format, description) = (String::new(), String::new());
        Self {
            name: name.into(),
            json_type: json_type.into(),
            format,
            description,
            priority: 0,
            source,
            if_absent: Value::Null,
        }
    }

    fn at(name: &str, json_type: &str, path: &str) -> Self {
        Self::new(name, json_type, CellSource::Path(JsonPath::parse(path)))
    }

    fn name() -> Self {
        Self { format: "name".into(), ..Self::at("Name", "string", ".metadata.name") }
    }

    fn age() -> Self {
        Self::at("Age", "date", ".metadata.creationTimestamp")
    }

    /// From a CRD's `additionalPrinterColumns`.
    fn declared(column: &Value) -> Self {
        let text = |key: &str| column[key].as_str().unwrap_or_default();
        let description = match text("description") {
            "" => format!("Custom resource definition column (in JSONPath format): {}", text("jsonPath")),
            given => given.to_owned(),
        };
        let (format, priority) = (text("format").to_owned(), column["priority"].as_i64().unwrap_or(0));
        Self { format, description, priority, ..Self::at(text("name"), text("type"), text("jsonPath")) }
    }

    fn cell(&self, object: &Value, now: Timestamp) -> Value {
        let found = match &self.source {
            CellSource::Computed(compute) => return compute(object, now),
            CellSource::Path(path) => path.as_ref().and_then(|path| path.first(object)).unwrap_or(&self.if_absent),
        };
        match (self.json_type.as_str(), found) {
            ("string", Value::String(_)) | ("number", Value::Number(_)) | ("boolean", Value::Bool(_)) => found.clone(),
            ("string", _) if !found.is_null() => found.to_string().into(),
            ("integer", Value::Number(number)) => json!(number.as_i64().or(number.as_f64().map(|float| float as i64))),
            ("date", Value::String(_)) => age(found, now).into(),
            _ => Value::Null,
        }
    }
}

/// The time since a timestamp, as kubectl words it.
fn age(timestamp: &Value, now: Timestamp) -> String {
    match timestamp.as_str().map(str::parse::<Timestamp>) {
        Some(Ok(then)) => duration(now.as_second() - then.as_second()),
        Some(Err(_)) => "<invalid>".into(),
        None => "<unknown>".into(),
    }
}

/// Two or three significant figures: `90s`, `5m30s`, `45m`, `3d4h`.
fn duration(seconds: i64) -> String {
    const SECOND: (i64, char) = (1, 's');
    const MINUTE: (i64, char) = (60, 'm');
    const HOUR: (i64, char) = (60 * 60, 'h');
    const DAY: (i64, char) = (24 * HOUR.0, 'd');
    const YEAR: (i64, char) = (365 * DAY.0, 'y');
    let (major, minor) = match seconds {
        ..-1 => return "<invalid>".into(),
        _ if seconds < 2 * MINUTE.0 => (SECOND, None),
        _ if seconds < 10 * MINUTE.0 => (MINUTE, Some(SECOND)),
        _ if seconds < 3 * HOUR.0 => (MINUTE, None),
        _ if seconds < 8 * HOUR.0 => (HOUR, Some(MINUTE)),
        _ if seconds < 2 * DAY.0 => (HOUR, None),
        _ if seconds < 8 * DAY.0 => (DAY, Some(HOUR)),
        _ if seconds < 2 * YEAR.0 => (DAY, None),
        _ if seconds < 8 * YEAR.0 => (YEAR, Some(DAY)),
        _ => (YEAR, None),
    };
    let whole = format!("{}{}", seconds.max(0) / major.0, major.1);
    match minor.map(|(size, unit)| (seconds % major.0 / size, unit)) {
        Some((count @ 1.., unit)) => format!("{whole}{count}{unit}"),
        _ => whole,
    }
}
