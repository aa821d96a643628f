//! Copies a file into a bucket. A large one goes in parts, and its progress is the upload's id.

use aws_sdk_s3::{
    Client,
    error::{ProvideErrorMetadata, SdkError},
    types::{ChecksumAlgorithm, CompletedMultipartUpload, CompletedPart, Part},
};
use reportq_outbox::SendError;
use reportq_reports::{Parcel, Placed};

use crate::aws::refusal;

/// As large as the parts in which a report is stored, so that S3's 10,000 hold any report.
const PART_BYTES: u64 = 8 * 1024 * 1024;
const PARTS_IN_A_STEP: usize = 8;
/// The object's metadata, by which a repeat knows its own file.
const SHA256: &str = "sha256";

pub(crate) struct Object<'a> {
    pub client: Client,
    pub bucket: &'a str,
    pub key: String,
    pub parcel: &'a Parcel,
    pub may_overwrite: bool,
}

fn refused<E: ProvideErrorMetadata + std::error::Error + 'static>(error: SdkError<E>) -> SendError {
    refusal("S3", &error)
}

impl Object<'_> {
    pub async fn place(&self, upload: Option<&str>) -> Result<Placed, SendError> {
        match upload {
            _ if self.parcel.file.bytes <= PART_BYTES => self.put().await,
            Some(upload) => self.go_on(upload).await,
            None => self.begin().await,
        }
    }

    pub async fn abort(&self, upload: &str) {
        let request = self.client.abort_multipart_upload().bucket(self.bucket).key(&self.key).upload_id(upload);
        if let Err(error) = request.send().await {
            tracing::warn!(error = %refused(error), "the parts of a delivery stay until the bucket's own rule removes them");
        }
    }

    async fn put(&self) -> Result<Placed, SendError> {
        let file = &self.parcel.file;
        let request = self.client.put_object().bucket(self.bucket).key(&self.key).set_if_none_match(self.condition());
        let request = request.content_type(&file.content_type).metadata(SHA256, &file.sha256);
        self.outcome(request.body(self.parcel.read(0..file.bytes).await?.into()).send().await).await
    }

    async fn begin(&self) -> Result<Placed, SendError> {
        let file = &self.parcel.file;
        let request = self.client.create_multipart_upload().bucket(self.bucket).key(&self.key);
        let request = request.content_type(&file.content_type).metadata(SHA256, &file.sha256);
        let created = request.checksum_algorithm(ChecksumAlgorithm::Crc32).send().await.map_err(refused)?;
        created.upload_id.map(Placed::Partly).ok_or_else(|| SendError::transient("S3 gave no upload id"))
    }

    async fn go_on(&self, upload: &str) -> Result<Placed, SendError> {
        let request = self.client.list_parts().bucket(self.bucket).key(&self.key).upload_id(upload);
        let listed: Vec<Part> = match request.into_paginator().items().send().try_collect().await {
            Err(error) if error.code() == Some("NoSuchUpload") => {
                // It was completed and the answer was lost, or the bucket's rule has removed it.
                return if self.is_ours().await.is_ok_and(|is_ours| is_ours) {
                    Ok(Placed::Whole)
                } else {
                    self.begin().await
                };
            }
            listed => listed.map_err(refused)?,
        };
        // Parts are sent in order, so those that are there are the first.
        let (sent, all) = (listed.len() as u64, self.parcel.file.bytes.div_ceil(PART_BYTES));
        let mut parts = Vec::from_iter(listed.into_iter().map(|part| {
            CompletedPart::builder()
                .set_part_number(part.part_number)
                .set_e_tag(part.e_tag)
                .set_checksum_crc32(part.checksum_crc32)
                .build()
        }));
        for index in (sent..all).take(PARTS_IN_A_STEP) {
            parts.push(self.send_part(upload, index).await?);
        }
        if (parts.len() as u64) < all {
            return Ok(Placed::Partly(upload.to_owned()));
        }
        let request = self.client.complete_multipart_upload().bucket(self.bucket).key(&self.key).upload_id(upload);
        let request = request.multipart_upload(CompletedMultipartUpload::builder().set_parts(Some(parts)).build());
        match request.set_if_none_match(self.condition()).send().await {
            Ok(_) => Ok(Placed::Whole),
            // The next step finds out why.
            Err(error) if error.code() == Some("NoSuchUpload") => Ok(Placed::Partly(upload.to_owned())),
            refused => {
                let placed = self.outcome(refused).await?;
                self.abort(upload).await;
                Ok(placed)
            }
        }
    }

    async fn send_part(&self, upload: &str, index: u64) -> Result<CompletedPart, SendError> {
        let (start, number) = (index * PART_BYTES, index as i32 + 1);
        let body = self.parcel.read(start..self.parcel.file.bytes.min(start + PART_BYTES)).await?;
        let request =
            self.client.upload_part().bucket(self.bucket).key(&self.key).upload_id(upload).part_number(number);
        let sent =
            request.checksum_algorithm(ChecksumAlgorithm::Crc32).body(body.into()).send().await.map_err(refused)?;
        Ok(CompletedPart::builder()
            .part_number(number)
            .set_e_tag(sent.e_tag)
            .set_checksum_crc32(sent.checksum_crc32)
            .build())
    }

    fn condition(&self) -> Option<String> {
        (!self.may_overwrite).then(|| "*".into())
    }

    async fn outcome<T, E: ProvideErrorMetadata + std::error::Error + 'static>(
        &self,
        written: Result<T, SdkError<E>>,
    ) -> Result<Placed, SendError> {
        match written {
            Err(error) if error.code() == Some("PreconditionFailed") => match self.is_ours().await {
                Ok(true) => Ok(Placed::Whole),
                Ok(false) => Err(self.parcel.name_is_taken("with other bytes")),
                Err(SendError::Final(_)) => {
                    Err(self.parcel.name_is_taken("and without s3:GetObject it cannot be compared"))
                }
                Err(error) => Err(error),
            },
            written => written.map(|_| Placed::Whole).map_err(refused),
        }
    }

    async fn is_ours(&self) -> Result<bool, SendError> {
        let head = self.client.head_object().bucket(self.bucket).key(&self.key).send().await.map_err(refused)?;
        Ok(head.metadata().and_then(|metadata| metadata.get(SHA256)) == Some(&self.parcel.file.sha256))
    }
}
