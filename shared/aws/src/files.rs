mod upload;

use std::ops::Range;

use async_trait::async_trait;
use aws_sdk_s3::{Client, presigning::PresigningConfig};
use bytes::Bytes;
use reportq_failure::Unavailable;
use reportq_reports::{Download, Files, Upload};

use self::upload::S3Upload;
use crate::failed;

#[derive(Clone)]
pub struct S3Files {
    pub client: Client,
    pub bucket: String,
}

impl S3Files {
    async fn get(&self, key: &str, range: Option<String>) -> Result<Option<Bytes>, Unavailable> {
        match self.client.get_object().bucket(&self.bucket).key(key).set_range(range).send().await {
            Err(error) if error.as_service_error().is_some_and(|error| error.is_no_such_key()) => Ok(None),
            got => {
                let body = got.map_err(failed("S3 GetObject"))?.body.collect().await;
                Ok(Some(body.map_err(failed("S3 GetObject"))?.into_bytes()))
            }
        }
    }

    pub(crate) async fn delete(&self, key: &str) -> Result<(), Unavailable> {
        self.client
            .delete_object()
            .bucket(&self.bucket)
            .key(key)
            .send()
            .await
            .map(drop)
            .map_err(failed("S3 DeleteObject"))
    }
}

#[async_trait]
impl Files for S3Files {
    fn create(&self, key: &str) -> Box<dyn Upload> {
        Box::new(S3Upload::new(self.clone(), key.to_owned()))
    }

    async fn read(&self, key: &str) -> Result<Option<Bytes>, Unavailable> {
        self.get(key, None).await
    }

    async fn read_range(&self, key: &str, range: Range<u64>) -> Result<Option<Bytes>, Unavailable> {
        self.get(key, Some(format!("bytes={}-{}", range.start, range.end - 1))).await
    }

    async fn delete_folder(&self, folder: &str) -> Result<(), Unavailable> {
        let mut pages = self.client.list_objects_v2().bucket(&self.bucket).prefix(folder).into_paginator().send();
        while let Some(page) = pages.try_next().await.map_err(failed("S3 ListObjectsV2"))? {
            for key in page.contents().iter().filter_map(|object| object.key()) {
                self.delete(key).await?;
            }
        }
        Ok(())
    }

    async fn link(&self, download: &Download) -> Result<String, Unavailable> {
        let lifetime = PresigningConfig::expires_in(download.valid_for).map_err(failed("signing a link"))?;
        let request = self
            .client
            .get_object()
            .bucket(&self.bucket)
            .key(&download.key)
            .response_content_type(&download.content_type)
            .response_content_disposition(Download::disposition(&download.name));
        Ok(request.presigned(lifetime).await.map_err(failed("signing a link"))?.uri().to_owned())
    }
}
