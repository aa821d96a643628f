use async_trait::async_trait;
use aws_sdk_s3::{
    error::ProvideErrorMetadata,
    types::{ChecksumAlgorithm, CompletedMultipartUpload, CompletedPart},
};
use bytes::{Bytes, BytesMut};
use reportq_failure::Unavailable;
use reportq_reports::Upload;
use tokio::task::JoinSet;

use crate::{S3Files, config::patient, failed};

/// With S3's 10,000 parts, this allows 83 GB.
const PART_BYTES: usize = 8 * 1024 * 1024;
const PARTS_IN_FLIGHT: usize = 3;

/// One `PutObject` for a small file, and a multipart upload for a large one.
pub(crate) struct S3Upload {
    files: S3Files,
    key: String,
    buffer: BytesMut,
    bytes: u64,
    upload_id: Option<String>,
    sending: JoinSet<Result<CompletedPart, Unavailable>>,
    sent: Vec<CompletedPart>,
    may_exist: bool,
}

impl S3Upload {
    pub fn new(files: S3Files, key: String) -> Self {
        Self {
            files,
            key,
            buffer: BytesMut::new(),
            bytes: 0,
            upload_id: None,
            sending: JoinSet::new(),
            sent: Vec::new(),
            may_exist: false,
        }
    }

    async fn upload_id(&mut self) -> Result<String, Unavailable> {
        if self.upload_id.is_none() {
            let request = self.files.client.create_multipart_upload().bucket(&self.files.bucket).key(&self.key);
            let created = request.checksum_algorithm(ChecksumAlgorithm::Crc32).send().await;
            self.upload_id = created.map_err(failed("S3 CreateMultipartUpload"))?.upload_id;
        }
        self.upload_id.clone().ok_or_else(|| Unavailable::new("S3 CreateMultipartUpload", "no upload id"))
    }

    async fn send_part(&mut self) -> Result<(), Unavailable> {
        let upload_id = self.upload_id().await?;
        self.wait_until_fewer_than(PARTS_IN_FLIGHT).await?;
        let number = (self.sent.len() + self.sending.len() + 1) as i32;
        let request = self
            .files
            .client
            .upload_part()
            .bucket(&self.files.bucket)
            .key(&self.key)
            .upload_id(upload_id)
            .part_number(number)
            .checksum_algorithm(ChecksumAlgorithm::Crc32)
            .body(std::mem::take(&mut self.buffer).freeze().into());
        self.sending.spawn(async move {
            let part = request.customize().config_override(patient()).send().await.map_err(failed("S3 UploadPart"))?;
            Ok(CompletedPart::builder()
                .part_number(number)
                .set_e_tag(part.e_tag)
                .set_checksum_crc32(part.checksum_crc32)
                .build())
        });
        Ok(())
    }

    async fn wait_until_fewer_than(&mut self, in_flight: usize) -> Result<(), Unavailable> {
        while self.sending.len() >= in_flight
            && let Some(part) = self.sending.join_next().await
        {
            self.sent.push(part.map_err(failed("S3 UploadPart"))??);
        }
        Ok(())
    }

    async fn complete(&mut self, upload_id: String) -> Result<(), Unavailable> {
        if !self.buffer.is_empty() {
            self.send_part().await?;
        }
        self.wait_until_fewer_than(1).await?;
        self.sent.sort_by_key(CompletedPart::part_number);
        let parts = CompletedMultipartUpload::builder().set_parts(Some(self.sent.clone())).build();
        let S3Files { client, bucket } = &self.files;
        let request = client.complete_multipart_upload().bucket(bucket).key(&self.key).upload_id(upload_id);
        if let Err(error) = request.multipart_upload(parts).customize().config_override(patient()).send().await {
            // After a lost answer, the SDK's second try finds the upload gone because the first completed it.
            let head = client.head_object().bucket(bucket).key(&self.key).send().await;
            if !head.is_ok_and(|head| head.content_length == Some(self.bytes as i64)) {
                return Err(failed("S3 CompleteMultipartUpload")(error));
            }
        }
        self.upload_id = None;
        Ok(())
    }
}

#[async_trait]
impl Upload for S3Upload {
    async fn write(&mut self, mut chunk: Bytes) -> Result<(), Unavailable> {
        self.bytes += chunk.len() as u64;
        while !chunk.is_empty() {
            if self.buffer.len() == PART_BYTES {
                self.send_part().await?;
            }
            // Untouched pages cost nothing, and growing by steps would copy.
            self.buffer.reserve(PART_BYTES - self.buffer.len());
            self.buffer.extend_from_slice(&chunk.split_to(chunk.len().min(PART_BYTES - self.buffer.len())));
        }
        Ok(())
    }

    async fn finish(&mut self) -> Result<(), Unavailable> {
        self.may_exist = true;
        if let Some(upload_id) = self.upload_id.clone() {
            return self.complete(upload_id).await;
        }
        let request = self.files.client.put_object().bucket(&self.files.bucket).key(&self.key);
        request
            .body(std::mem::take(&mut self.buffer).freeze().into())
            .customize()
            .config_override(patient())
            .send()
            .await
            .map(drop)
            .map_err(failed("S3 PutObject"))
    }

    async fn discard(&mut self) -> Result<(), Unavailable> {
        self.sending.shutdown().await;
        if let Some(upload_id) = self.upload_id.take() {
            let request = self.files.client.abort_multipart_upload().bucket(&self.files.bucket).key(&self.key);
            if let Err(error) = request.upload_id(upload_id).send().await
                && error.code() != Some("NoSuchUpload")
            {
                return Err(failed("S3 AbortMultipartUpload")(error));
            }
        }
        if self.may_exist { self.files.delete(&self.key).await } else { Ok(()) }
    }
}
