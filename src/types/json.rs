//! Fields as a schema file holds them: a scalar type is its SQL text, and a nested one is an object.

use serde_json::{Value, json};

use super::{DataType, Field, Kind};
use crate::error::Result;

impl Field {
    pub fn to_json(&self) -> Value {
        let mut json = json!({"id": self.id, "name": self.name, "type": self.data_type.to_json()});
        for (key, text) in [("description", &self.description), ("defaultValue", &self.default_value)] {
            if let Some(text) = text {
                json[key] = json!(text);
            }
        }
        json
    }

    pub fn from_json(json: &Value) -> Result<Field> {
        let text = |key| json[key].as_str().map(String::from);
        let name = text("name").ok_or_else(|| err!(Corrupt, "a field has no name"))?;
        let id = json["id"].as_i64().and_then(|id| id.try_into().ok());
        let id = id.ok_or_else(|| err!(Corrupt, "field '{name}' has no id"))?;
        let data_type = DataType::from_json(&json["type"]).map_err(|error| error.within(format!("field '{name}'")))?;
        Ok(Field { id, name, data_type, description: text("description"), default_value: text("defaultValue") })
    }
}

impl DataType {
    fn to_json(&self) -> Value {
        let name = |name: &str| if self.nullable { name.into() } else { format!("{name} NOT NULL") };
        match &self.kind {
            Kind::Array(element) => json!({"type": name("ARRAY"), "element": element.to_json()}),
            Kind::Multiset(element) => json!({"type": name("MULTISET"), "element": element.to_json()}),
            Kind::Map(key, value) => json!({"type": name("MAP"), "key": key.to_json(), "value": value.to_json()}),
            Kind::Row(fields) => {
                json!({"type": name("ROW"), "fields": Value::from_iter(fields.iter().map(Field::to_json))})
            }
            _ => json!(self.to_string()),
        }
    }

    fn from_json(json: &Value) -> Result<DataType> {
        if let Some(text) = json.as_str() {
            return text.parse();
        }
        let name = json["type"].as_str().ok_or_else(|| err!(Corrupt, "its type is missing"))?;
        let part = |key| DataType::from_json(&json[key]).map(Box::new);
        let kind = match name.split([' ', '<']).next().unwrap_or_default() {
            "ARRAY" => Kind::Array(part("element")?),
            "MULTISET" => Kind::Multiset(part("element")?),
            "MAP" => Kind::Map(part("key")?, part("value")?),
            "ROW" => {
                Kind::Row(json["fields"].as_array().into_iter().flatten().map(Field::from_json).collect::<Result<_>>()?)
            }
            _ => return name.parse(),
        };
        Ok(DataType { kind, nullable: json["nullable"].as_bool().unwrap_or(!name.ends_with("NOT NULL")) })
    }
}
