use std::collections::HashMap;

use aws_sdk_dynamodb::{
    Client,
    error::{BuildError, ProvideErrorMetadata},
    operation::{create_table::builders::CreateTableFluentBuilder, update_table::builders::UpdateTableFluentBuilder},
    types::{
        AttributeDefinition, BillingMode, CreateGlobalSecondaryIndexAction, GlobalSecondaryIndex,
        GlobalSecondaryIndexUpdate, KeySchemaElement, KeyType, Projection, ProjectionType, ScalarAttributeType,
        TimeToLiveSpecification,
    },
};

use crate::StoreError;

/// A key attribute's name and type.
pub type KeyAttribute = (&'static str, ScalarAttributeType);

/// A table as the template declares it, for databases that have no CloudFormation.
pub struct TableSchema<'a> {
    pub name: &'a str,
    pub key: Vec<KeyAttribute>,
    pub indexes: Vec<IndexSchema>,
    pub ttl_attribute: Option<&'static str>,
}

pub struct IndexSchema {
    pub name: &'static str,
    pub key: Vec<KeyAttribute>,
    pub projection: ProjectionType,
}

impl TableSchema<'_> {
    /// A table that exists gains the indexes that it lacks.
    pub async fn create(&self, client: &Client) -> Result<(), StoreError> {
        match self.request(client).map_err(StoreError::caused_by)?.send().await {
            Err(error) if error.code() == Some("ResourceInUseException") => return self.add_indexes(client).await,
            created => created.map_err(StoreError::caused_by)?,
        };
        if let Some(attribute) = self.ttl_attribute {
            let ttl = TimeToLiveSpecification::builder().attribute_name(attribute).enabled(true).build();
            let request = client.update_time_to_live().table_name(self.name);
            request
                .time_to_live_specification(ttl.map_err(StoreError::caused_by)?)
                .send()
                .await
                .map_err(StoreError::caused_by)?;
        }
        Ok(())
    }

    async fn add_indexes(&self, client: &Client) -> Result<(), StoreError> {
        for index in &self.indexes {
            // `DescribeTable` would tell too, but the embedded database counts every row for it.
            match client.scan().table_name(self.name).index_name(index.name).limit(1).send().await {
                Ok(_) => continue,
                Err(error) if error.code() == Some("ValidationException") => {}
                Err(error) => return Err(StoreError::caused_by(error)),
            }
            let request = self.request_for_index(client, index).map_err(StoreError::caused_by)?;
            request.send().await.map_err(StoreError::caused_by)?;
        }
        Ok(())
    }

    fn request(&self, client: &Client) -> Result<CreateTableFluentBuilder, BuildError> {
        let mut request = client
            .create_table()
            .table_name(self.name)
            .billing_mode(BillingMode::PayPerRequest)
            .set_key_schema(Some(key_schema(&self.key)?))
            .set_attribute_definitions(Some(self.attributes()?));
        for IndexSchema { name, key, projection } in &self.indexes {
            let projection = Projection::builder().projection_type(projection.clone()).build();
            let index = GlobalSecondaryIndex::builder().index_name(*name).set_key_schema(Some(key_schema(key)?));
            request = request.global_secondary_indexes(index.projection(projection).build()?);
        }
        Ok(request)
    }

    fn request_for_index(&self, client: &Client, index: &IndexSchema) -> Result<UpdateTableFluentBuilder, BuildError> {
        let create = CreateGlobalSecondaryIndexAction::builder()
            .index_name(index.name)
            .set_key_schema(Some(key_schema(&index.key)?))
            .projection(Projection::builder().projection_type(index.projection.clone()).build());
        let update = GlobalSecondaryIndexUpdate::builder().create(create.build()?).build();
        let request = client.update_table().table_name(self.name).global_secondary_index_updates(update);
        Ok(request.set_attribute_definitions(Some(self.attributes()?)))
    }

    fn attributes(&self) -> Result<Vec<AttributeDefinition>, BuildError> {
        let types: HashMap<_, _> = self.indexes.iter().flat_map(|index| &index.key).chain(&self.key).cloned().collect();
        let define = |(name, kind)| AttributeDefinition::builder().attribute_name(name).attribute_type(kind).build();
        types.into_iter().map(define).collect()
    }
}

fn key_schema(key: &[KeyAttribute]) -> Result<Vec<KeySchemaElement>, BuildError> {
    key.iter()
        .zip([KeyType::Hash, KeyType::Range])
        .map(|((name, _), role)| KeySchemaElement::builder().attribute_name(*name).key_type(role).build())
        .collect()
}
