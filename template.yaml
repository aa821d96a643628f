AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: reportq, asynchronous reports

Parameters:
  Auth:
    Description: How callers prove who they are. There is no open mode.
    Type: String
    Default: iam
    AllowedValues: [iam, jwt]
  JwtIssuer:
    Description: With Auth=jwt, the URL of the tokens' issuer.
    Type: String
    Default: ""
    AllowedPattern: (https?://[^\s,]+)?
    ConstraintDescription: must be one URL, exactly as in the tokens' iss claim
  JwtAudience:
    Description: With Auth=jwt, the audiences or client ids to accept, separated by commas.
    Type: String
    Default: ""
    AllowedPattern: ([^\s,]+(,[^\s,]+)*)?
    ConstraintDescription: must be audiences separated by commas, with no spaces
  JwtScope:
    Description: With Auth=jwt, the scope that a token must have. It keeps ID tokens out.
    Type: String
    Default: ""
    AllowedPattern: ([^\s,]+)?
    ConstraintDescription: must be one scope
  Operators:
    Description: ARNs of the IAM roles that may use /ops, separated by commas.
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: (arn:[a-z-]+:(iam::[0-9]{12}:(root|(role|user)/([^\s*]+/)?[\w+=.@-]+)|sts::[0-9]{12}:(assumed-role/[\w+=.@-]+|federated-user)/[\w+=.@-]+))?
    ConstraintDescription: must be ARNs with no wildcard, such as arn:aws:iam::111122223333:role/on-call
  TrustedCallers:
    Description: ARNs of the IAM roles that act for their users, and so may pass claims, separated by commas.
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: (arn:[a-z-]+:(iam::[0-9]{12}:(root|(role|user)/([^\s*]+/)?[\w+=.@-]+)|sts::[0-9]{12}:(assumed-role/[\w+=.@-]+|federated-user)/[\w+=.@-]+))?
    ConstraintDescription: must be ARNs with no wildcard, such as arn:aws:iam::111122223333:role/backend
  CorsOrigins:
    Description: Web origins that may call the API and fetch files, separated by commas.
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ((https?://)?\*|[a-z][a-z0-9+.-]*://([a-z0-9_.-]+|\[[0-9a-f:]+\])(:[0-9]+)?)?
    ConstraintDescription: must be origins in lower case with no path or final slash, such as https://shop.example.com

  SourceSecrets:
    Description: ARNs of the secrets that the worker may read.
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: (arn:[a-z-]+:secretsmanager:[a-z0-9*-]+:([0-9]{12}|\*):(secret:\S*(-[A-Za-z0-9?]{6}|\*)|\*))?
    ConstraintDescription: must be secrets' full ARNs, each ending in its six-character suffix or in *
  SourceBuckets:
    Description: ARNs of the S3 buckets that the worker may read.
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: (arn:[a-z-]+:s3:::[\w.*?-]+)?
    ConstraintDescription: must be buckets' ARNs with no path, such as arn:aws:s3:::lake
  SourceTables:
    Description: ARNs of the DynamoDB tables that the worker may read.
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: (arn:[a-z-]+:dynamodb:[a-z0-9*-]+:([0-9]{12}|\*):(table/[\w.*?-]+|\*))?
    ConstraintDescription: must be tables' ARNs, each ending in table/NAME, which covers its indexes too
  DatabaseUsers:
    Description: ARNs of the RDS database users as whom the worker may sign in with IAM.
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: (arn:[a-z-]+:rds-db:[a-z0-9*-]+:[0-9]{12}:dbuser:[\w*-]+/[^\s,]+)?
    ConstraintDescription: must be ARNs such as arn:aws:rds-db:eu-west-1:111122223333:dbuser:db-ABC123/reporter
  AthenaWorkgroups:
    Description: ARNs of the Athena workgroups in which the worker may run queries.
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: (arn:[a-z-]+:athena:[a-z0-9*-]+:[0-9]{12}:workgroup/[\w.*-]+)?
    ConstraintDescription: must be workgroups' ARNs, each ending in workgroup/NAME
  AthenaDatabases:
    Description: ARNs of the Glue databases that those queries may read. Their buckets go in SourceBuckets.
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: (arn:[a-z-]+:glue:[a-z0-9*-]+:[0-9]{12}:database/[\w*-]+)?
    ConstraintDescription: must be databases' ARNs, each ending in database/NAME, which covers its tables too
  AthenaResults:
    Description: ARN of the bucket, or of the folder in one, where those workgroups write results.
    Type: String
    Default: ""
    AllowedPattern: (arn:[a-z-]+:s3:::[\w.-]+(/[\w.=-]+)*)?
    ConstraintDescription: must be one ARN with no final slash, such as arn:aws:s3:::results/reportq
  WebhookSecrets:
    Description: ARNs of the secrets that sign webhooks.
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: (arn:[a-z-]+:secretsmanager:[a-z0-9*-]+:([0-9]{12}|\*):(secret:\S*(-[A-Za-z0-9?]{6}|\*)|\*))?
    ConstraintDescription: must be secrets' full ARNs, each ending in its six-character suffix or in *
  MailIdentities:
    Description: ARNs of the SES identities that mail may come from, and of their default configuration sets.
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: (arn:[a-z-]+:ses:[a-z0-9*-]+:[0-9]{12}:(identity|configuration-set)/[^\s,]+|\*)?
    ConstraintDescription: must be ARNs such as arn:aws:ses:eu-west-1:111122223333:identity/example.com, or * for any
  MailSecrets:
    Description: ARNs of the secrets that hold SMTP servers' URLs.
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: (arn:[a-z-]+:secretsmanager:[a-z0-9*-]+:([0-9]{12}|\*):(secret:\S*(-[A-Za-z0-9?]{6}|\*)|\*))?
    ConstraintDescription: must be secrets' full ARNs, each ending in its six-character suffix or in *
  # With no wildcard, which could match the bucket that holds the catalog.
  DeliveryBuckets:
    Description: ARNs of the buckets, or of folders in them, that files may be delivered to without a role.
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: (arn:[a-z-]+:s3:::[\w.-]+(/[\w.=-]+)*)?
    ConstraintDescription: must be ARNs with no wildcard or final slash, such as arn:aws:s3:::drop/exports
  DeliveryRoles:
    Description: ARNs of the IAM roles that may be assumed to deliver a file.
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: (arn:[a-z-]+:iam::([0-9]{12}|\*):role/[\w+=.@/-]+\*?)?
    ConstraintDescription: must be roles' ARNs, such as arn:aws:iam::111122223333:role/drop
  KmsKeys:
    Description: ARNs of any customer managed keys that encrypt those secrets, buckets and tables.
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: (arn:[a-z-]+:kms:[a-z0-9*-]+:([0-9]{12}|\*):(key/[\w*?-]+|\*))?
    ConstraintDescription: must be keys' ARNs, each ending in key/ID, since an alias grants nothing
  Subnets:
    Description: Ids of the subnets to run the worker in, to reach a private database or service.
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: (subnet-[0-9a-z]+)?
    ConstraintDescription: must be subnets' ids, such as subnet-0a1b2c3d
  SecurityGroups:
    Description: Ids of the security groups to use in those subnets.
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: (sg-[0-9a-z]+)?
    ConstraintDescription: must be security groups' ids, such as sg-0a1b2c3d
  WebhooksFromSubnets:
    Description: Whether webhooks and deliveries are sent from those subnets too, to reach private receivers.
    Type: String
    Default: "false"
    AllowedValues: ["false", "true"]

  # A count that a function reads is a String, since a Number takes no pattern and may be 2.5.
  Workers:
    Description: Reports made at once.
    Type: String
    Default: "4"
    AllowedPattern: "[2-9]|[1-9][0-9]{1,2}|1000"
    ConstraintDescription: must be a whole number from 2 to 1000
  WorkerMemory:
    Description: The worker's memory in MB. Lambda gives one vCPU for each 1769. A new account refuses more than 3008.
    Type: Number
    Default: 2048
    MinValue: 512
    MaxValue: 10240
  WorkerStorage:
    Description: The worker's disk in MB, where large sorts and aggregates spill.
    Type: Number
    Default: 4096
    MinValue: 512
    MaxValue: 10240
  WorkerTimeout:
    Description: Seconds that one attempt at a report may take.
    Type: Number
    Default: 900
    MinValue: 30
    MaxValue: 900
  MaxOutputBytes:
    Description: Size of the largest file that a report may make.
    Type: String
    Default: "50000000000"
    AllowedPattern: "[1-9][0-9]{0,9}|[1-7][0-9]{10}|8[0-2][0-9]{9}|83000000000"
    ConstraintDescription: must be a whole number from 1 to 83000000000, the most that one upload to S3 holds
  MaxAttempts:
    Description: Attempts at a report before it is dead-lettered.
    Type: String
    Default: "5"
    AllowedPattern: "[1-9]|10"
    ConstraintDescription: must be a whole number from 1 to 10
  MaxActive:
    Description: Reports that one caller may have queued or running.
    Type: String
    Default: "1000"
    AllowedPattern: "[1-9][0-9]{0,8}"
    ConstraintDescription: must be a whole number from 1 to 999999999
  MaxSchedules:
    Description: Schedules that one caller may have.
    Type: String
    Default: "1000"
    AllowedPattern: "[1-9][0-9]{0,8}"
    ConstraintDescription: must be a whole number from 1 to 999999999
  MaxRecipients:
    Description: Recipients that one caller may send mail to in a day, unless it is trusted.
    Type: String
    Default: "1000"
    AllowedPattern: "[1-9][0-9]{0,8}"
    ConstraintDescription: must be a whole number from 1 to 999999999
  RetryBase:
    Description: First pause before a report or an event is tried again.
    Type: String
    Default: 5s
    AllowedPattern: "[1-9][0-9]{0,5}(ms|s)|[1-9][0-9]{0,3}m|[1-9][0-9]?h"
    ConstraintDescription: must be a whole number and a unit, up to 999999ms, 999999s, 9999m or 99h
  Lease:
    Description: How long a silent worker keeps its claim.
    Type: String
    Default: 60s
    AllowedPattern: "[1-9][0-9]{0,5}s|[1-9][0-9]{0,3}m|[1-9][0-9]?h"
    ConstraintDescription: must be a whole number and a unit, up to 999999s, 9999m or 99h
  GetRetries:
    Description: Reads in a get that has no wait.
    Type: String
    Default: "5"
    AllowedPattern: "[1-9]|1[0-9]|2[0-5]"
    ConstraintDescription: must be a whole number from 1 to 25
  GetPause:
    Description: First pause between those reads.
    Type: String
    Default: 100ms
    AllowedPattern: "[1-9][0-9]{0,2}ms|1000ms|1s"
    ConstraintDescription: must be from 1ms to 1000ms, or 1s

  AlarmTopic:
    Description: ARN of an SNS topic to tell when an alarm starts or ends.
    Type: String
    Default: ""
    AllowedPattern: (arn:[a-z-]+:sns:[a-z0-9-]+:[0-9]{12}:[\w-]+)?
    ConstraintDescription: must be the ARN of one standard SNS topic
  LogRetention:
    Description: Days for which logs are kept.
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 3653]
  PlainHttp:
    Description: Whether the bucket answers without TLS. Only an emulator needs that.
    Type: String
    Default: refuse
    AllowedValues: [refuse, allow]

Rules:
  JwtIsComplete:
    RuleCondition: !Equals [!Ref Auth, jwt]
    Assertions:
      - Assert: !And
          - !Not [!Equals [!Ref JwtIssuer, ""]]
          - !Not [!Equals [!Ref JwtAudience, ""]]
          - !Not [!Equals [!Ref JwtScope, ""]]
        AssertDescription: Auth=jwt needs JwtIssuer, JwtAudience and JwtScope.
  SubnetsHaveSecurityGroups:
    RuleCondition: !Not [{"Fn::EachMemberEquals": [!Ref Subnets, ""]}]
    Assertions:
      - Assert: !Not [{"Fn::EachMemberEquals": [!Ref SecurityGroups, ""]}]
        AssertDescription: Subnets needs SecurityGroups.
  NothingElseNeedsSubnets:
    RuleCondition: {"Fn::EachMemberEquals": [!Ref Subnets, ""]}
    Assertions:
      - Assert: {"Fn::EachMemberEquals": [!Ref SecurityGroups, ""]}
        AssertDescription: SecurityGroups needs Subnets.
      - Assert: !Equals [!Ref WebhooksFromSubnets, "false"]
        AssertDescription: WebhooksFromSubnets=true needs Subnets.
  AthenaIsComplete:
    RuleCondition: !Not [{"Fn::EachMemberEquals": [!Ref AthenaWorkgroups, ""]}]
    Assertions:
      - Assert: !And
          - !Not [{"Fn::EachMemberEquals": [!Ref AthenaDatabases, ""]}]
          - !Not [!Equals [!Ref AthenaResults, ""]]
        AssertDescription: AthenaWorkgroups needs AthenaDatabases and AthenaResults.
  NothingElseNeedsAthena:
    RuleCondition: {"Fn::EachMemberEquals": [!Ref AthenaWorkgroups, ""]}
    Assertions:
      - Assert: !And
          - Fn::EachMemberEquals: [!Ref AthenaDatabases, ""]
          - !Equals [!Ref AthenaResults, ""]
        AssertDescription: AthenaDatabases and AthenaResults need AthenaWorkgroups.
  # The conditions below take a list whose first item is empty for an empty list.
  ListsHaveNoGaps:
    Assertions:
      - Assert: !Or
          - Fn::EachMemberEquals: [!Ref CorsOrigins, ""]
          - !Not [{"Fn::Contains": [!Ref CorsOrigins, ""]}]
        AssertDescription: CorsOrigins has an empty item. Remove the extra comma.
      - Assert: !Or
          - Fn::EachMemberEquals: [!Ref SourceSecrets, ""]
          - !Not [{"Fn::Contains": [!Ref SourceSecrets, ""]}]
        AssertDescription: SourceSecrets has an empty item. Remove the extra comma.
      - Assert: !Or
          - Fn::EachMemberEquals: [!Ref SourceBuckets, ""]
          - !Not [{"Fn::Contains": [!Ref SourceBuckets, ""]}]
        AssertDescription: SourceBuckets has an empty item. Remove the extra comma.
      - Assert: !Or
          - Fn::EachMemberEquals: [!Ref SourceTables, ""]
          - !Not [{"Fn::Contains": [!Ref SourceTables, ""]}]
        AssertDescription: SourceTables has an empty item. Remove the extra comma.
      - Assert: !Or
          - Fn::EachMemberEquals: [!Ref DatabaseUsers, ""]
          - !Not [{"Fn::Contains": [!Ref DatabaseUsers, ""]}]
        AssertDescription: DatabaseUsers has an empty item. Remove the extra comma.
      - Assert: !Or
          - Fn::EachMemberEquals: [!Ref AthenaWorkgroups, ""]
          - !Not [{"Fn::Contains": [!Ref AthenaWorkgroups, ""]}]
        AssertDescription: AthenaWorkgroups has an empty item. Remove the extra comma.
      - Assert: !Or
          - Fn::EachMemberEquals: [!Ref AthenaDatabases, ""]
          - !Not [{"Fn::Contains": [!Ref AthenaDatabases, ""]}]
        AssertDescription: AthenaDatabases has an empty item. Remove the extra comma.
      - Assert: !Or
          - Fn::EachMemberEquals: [!Ref WebhookSecrets, ""]
          - !Not [{"Fn::Contains": [!Ref WebhookSecrets, ""]}]
        AssertDescription: WebhookSecrets has an empty item. Remove the extra comma.
      - Assert: !Or
          - Fn::EachMemberEquals: [!Ref MailIdentities, ""]
          - !Not [{"Fn::Contains": [!Ref MailIdentities, ""]}]
        AssertDescription: MailIdentities has an empty item. Remove the extra comma.
      - Assert: !Or
          - Fn::EachMemberEquals: [!Ref MailSecrets, ""]
          - !Not [{"Fn::Contains": [!Ref MailSecrets, ""]}]
        AssertDescription: MailSecrets has an empty item. Remove the extra comma.
      - Assert: !Or
          - Fn::EachMemberEquals: [!Ref DeliveryBuckets, ""]
          - !Not [{"Fn::Contains": [!Ref DeliveryBuckets, ""]}]
        AssertDescription: DeliveryBuckets has an empty item. Remove the extra comma.
      - Assert: !Or
          - Fn::EachMemberEquals: [!Ref DeliveryRoles, ""]
          - !Not [{"Fn::Contains": [!Ref DeliveryRoles, ""]}]
        AssertDescription: DeliveryRoles has an empty item. Remove the extra comma.
      - Assert: !Or
          - Fn::EachMemberEquals: [!Ref KmsKeys, ""]
          - !Not [{"Fn::Contains": [!Ref KmsKeys, ""]}]
        AssertDescription: KmsKeys has an empty item. Remove the extra comma.
      - Assert: !Or
          - Fn::EachMemberEquals: [!Ref Subnets, ""]
          - !Not [{"Fn::Contains": [!Ref Subnets, ""]}]
        AssertDescription: Subnets has an empty item. Remove the extra comma.
      - Assert: !Or
          - Fn::EachMemberEquals: [!Ref SecurityGroups, ""]
          - !Not [{"Fn::Contains": [!Ref SecurityGroups, ""]}]
        AssertDescription: SecurityGroups has an empty item. Remove the extra comma.

Conditions:
  Jwt: !Equals [!Ref Auth, jwt]
  RefusePlainHttp: !Equals [!Ref PlainHttp, refuse]
  DefaultWorkers: !Equals [!Ref Workers, "4"]
  HasCors: !Not [!Equals [!Select [0, !Ref CorsOrigins], ""]]
  HasSourceSecrets: !Not [!Equals [!Select [0, !Ref SourceSecrets], ""]]
  HasSourceBuckets: !Not [!Equals [!Select [0, !Ref SourceBuckets], ""]]
  HasSourceTables: !Not [!Equals [!Select [0, !Ref SourceTables], ""]]
  HasDatabaseUsers: !Not [!Equals [!Select [0, !Ref DatabaseUsers], ""]]
  HasAthena: !Not [!Equals [!Select [0, !Ref AthenaWorkgroups], ""]]
  HasWebhookSecrets: !Not [!Equals [!Select [0, !Ref WebhookSecrets], ""]]
  HasMailIdentities: !Not [!Equals [!Select [0, !Ref MailIdentities], ""]]
  HasMailSecrets: !Not [!Equals [!Select [0, !Ref MailSecrets], ""]]
  HasMail: !Or [!Condition HasMailIdentities, !Condition HasMailSecrets]
  HasDeliveryBuckets: !Not [!Equals [!Select [0, !Ref DeliveryBuckets], ""]]
  HasDeliveryRoles: !Not [!Equals [!Select [0, !Ref DeliveryRoles], ""]]
  HasKmsKeys: !Not [!Equals [!Select [0, !Ref KmsKeys], ""]]
  HasAlarmTopic: !Not [!Equals [!Ref AlarmTopic, ""]]
  WorkerInVpc: !Not [!Equals [!Select [0, !Ref Subnets], ""]]
  RelayInVpc: !And [!Condition WorkerInVpc, !Equals [!Ref WebhooksFromSubnets, "true"]]

Globals:
  Function:
    CodeUri: .
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [x86_64]
    MemorySize: 256
    Timeout: 29
    LoggingConfig:
      LogGroup: !Ref Logs
    Environment:
      Variables:
        REPORTQ_STACK: !Ref AWS::StackName
        REPORTQ_REPORTS_TABLE: !Ref ReportsTable
        REPORTQ_PENDING_TABLE: !Ref PendingTable
        REPORTQ_HISTORY_TABLE: !Ref HistoryTable
        REPORTQ_SCHEDULES_TABLE: !Ref SchedulesTable
        REPORTQ_BUCKET: !Ref Files
        REPORTQ_QUEUE_URL: !Ref JobsQueue
        REPORTQ_DLQ_URL: !Ref DeadLetterQueue
        REPORTQ_RELAY_QUEUE_URL: !Ref RelayQueue
        REPORTQ_AUTH: !Ref Auth
        REPORTQ_OPERATORS: !Join [",", !Ref Operators]
        REPORTQ_TRUSTED_CALLERS: !Join [",", !Ref TrustedCallers]
        REPORTQ_GET_RETRIES: !Ref GetRetries
        REPORTQ_GET_PAUSE: !Ref GetPause
        REPORTQ_MAX_ATTEMPTS: !Ref MaxAttempts
        REPORTQ_RETRY_BASE: !Ref RetryBase
        REPORTQ_LEASE: !Ref Lease
        REPORTQ_MAX_ACTIVE: !Ref MaxActive
        REPORTQ_MAX_SCHEDULES: !Ref MaxSchedules
        REPORTQ_MAX_RECIPIENTS: !Ref MaxRecipients
        REPORTQ_MAX_OUTPUT_BYTES: !Ref MaxOutputBytes
        REPORTQ_WORKERS: !Ref Workers

Resources:
  # Storage

  ReportsTable:
    Type: AWS::DynamoDB::Table
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: fingerprint, AttributeType: S}
        - {AttributeName: generation, AttributeType: "N"}
        - {AttributeName: owner, AttributeType: S}
        - {AttributeName: active_owner, AttributeType: S}
        - {AttributeName: position, AttributeType: S}
        - {AttributeName: shard, AttributeType: S}
        - {AttributeName: due_at, AttributeType: "N"}
      KeySchema:
        - {AttributeName: fingerprint, KeyType: HASH}
        - {AttributeName: generation, KeyType: RANGE}
      GlobalSecondaryIndexes:
        - IndexName: by_owner
          KeySchema:
            - {AttributeName: owner, KeyType: HASH}
            - {AttributeName: position, KeyType: RANGE}
          Projection: {ProjectionType: KEYS_ONLY}
        - IndexName: by_active
          KeySchema:
            - {AttributeName: active_owner, KeyType: HASH}
            - {AttributeName: position, KeyType: RANGE}
          Projection: {ProjectionType: KEYS_ONLY}
        - IndexName: by_due
          KeySchema:
            - {AttributeName: shard, KeyType: HASH}
            - {AttributeName: due_at, KeyType: RANGE}
          Projection: {ProjectionType: KEYS_ONLY}
      TimeToLiveSpecification: {AttributeName: ttl, Enabled: true}
      StreamSpecification: {StreamViewType: OLD_IMAGE}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}

  PendingTable:
    Type: AWS::DynamoDB::Table
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: id, AttributeType: S}
        - {AttributeName: shard, AttributeType: S}
        - {AttributeName: position, AttributeType: S}
      KeySchema:
        - {AttributeName: id, KeyType: HASH}
      GlobalSecondaryIndexes:
        - IndexName: by_position
          KeySchema:
            - {AttributeName: shard, KeyType: HASH}
            - {AttributeName: position, KeyType: RANGE}
          Projection: {ProjectionType: ALL}
        - IndexName: by_id
          KeySchema:
            - {AttributeName: shard, KeyType: HASH}
            - {AttributeName: id, KeyType: RANGE}
          Projection: {ProjectionType: KEYS_ONLY}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}

  HistoryTable:
    Type: AWS::DynamoDB::Table
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: id, AttributeType: S}
        - {AttributeName: shard, AttributeType: S}
        - {AttributeName: position, AttributeType: S}
      KeySchema:
        - {AttributeName: id, KeyType: HASH}
      GlobalSecondaryIndexes:
        - IndexName: by_position
          KeySchema:
            - {AttributeName: shard, KeyType: HASH}
            - {AttributeName: position, KeyType: RANGE}
          Projection: {ProjectionType: ALL}
      TimeToLiveSpecification: {AttributeName: ttl, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}

  SchedulesTable:
    Type: AWS::DynamoDB::Table
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: group, AttributeType: S}
        - {AttributeName: name, AttributeType: S}
        - {AttributeName: shard, AttributeType: S}
        - {AttributeName: due_at, AttributeType: "N"}
        - {AttributeName: listed, AttributeType: S}
      KeySchema:
        - {AttributeName: group, KeyType: HASH}
        - {AttributeName: name, KeyType: RANGE}
      GlobalSecondaryIndexes:
        - IndexName: by_due
          KeySchema:
            - {AttributeName: shard, KeyType: HASH}
            - {AttributeName: due_at, KeyType: RANGE}
          Projection: {ProjectionType: KEYS_ONLY}
        - IndexName: by_name
          KeySchema:
            - {AttributeName: listed, KeyType: HASH}
            - {AttributeName: name, KeyType: RANGE}
          Projection: {ProjectionType: KEYS_ONLY}
      TimeToLiveSpecification: {AttributeName: ttl, Enabled: true}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}

  Files:
    Type: AWS::S3::Bucket
    # CloudFormation cannot delete a bucket that holds files, and this one holds the catalog.
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}
      OwnershipControls:
        Rules:
          - ObjectOwnership: BucketOwnerEnforced
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      LifecycleConfiguration:
        Rules:
          # Later than any live report: 14 days as a dead letter, then a ttl of at most 90.
          - {Id: backstop, Status: Enabled, Prefix: reports/, ExpirationInDays: 120}
          - Id: broken-uploads
            Status: Enabled
            Prefix: ""
            AbortIncompleteMultipartUpload: {DaysAfterInitiation: 1}
      CorsConfiguration: !If
        - HasCors
        - CorsRules:
            - AllowedOrigins: !Ref CorsOrigins
              AllowedMethods: [GET]
              AllowedHeaders: [Range]
              ExposedHeaders: [Content-Disposition]
        - !Ref AWS::NoValue

  FilesPolicy:
    Type: AWS::S3::BucketPolicy
    Condition: RefusePlainHttp
    Properties:
      Bucket: !Ref Files
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Sid: RefusePlainHttp
            Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Files.Arn, !Sub "${Files.Arn}/*"]
            Condition:
              Bool: {aws:SecureTransport: "false"}

  # Queues

  JobsQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      # Just above the longest attempt. The sweeper, not this timeout, rescues a crashed one.
      VisibilityTimeout: 960
      MessageRetentionPeriod: 345600
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn
        # Above the largest MaxAttempts, since throttling spends receives too.
        maxReceiveCount: 15

  DeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  # The outbox sends again what this queue loses, so it needs no dead letters.
  RelayQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 90
      MessageRetentionPeriod: 900

  ExpireFailuresQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  # Functions, each with a role of its own

  RequestFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: reportq-request}
    Properties:
      Description: Accepts, cancels and deletes reports, changes and runs schedules, and answers the links in mail.
      Role: !GetAtt RequestRole.Arn
      # It parses and hashes bodies of several MB.
      MemorySize: 512

  RequestRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}
      ManagedPolicyArns:
        - !Ref WriteLogsPolicy
        - !Ref ReadCatalogPolicy
        - !Ref SendEventsPolicy
        - !Ref RunSchedulesPolicy
      Policies:
        - PolicyName: request
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:DeleteItem, dynamodb:Query]
                Resource: !GetAtt ReportsTable.Arn
              - Effect: Allow
                Action: dynamodb:Query
                Resource: !Sub "${ReportsTable.Arn}/index/by_active"
              # It signs the link of a report that is reused, so it must be able to read the file.
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
                Resource: !Sub "${Files.Arn}/reports/*"

  GetFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: reportq-get}
    Properties:
      Description: Answers for reports, schedules and definitions.
      Role: !GetAtt GetRole.Arn

  GetRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}
      ManagedPolicyArns:
        - !Ref WriteLogsPolicy
        - !Ref ReadCatalogPolicy
      Policies:
        - PolicyName: get
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: dynamodb:GetItem
                Resource: !GetAtt ReportsTable.Arn
              - Effect: Allow
                Action: dynamodb:Query
                Resource: !Sub "${ReportsTable.Arn}/index/by_owner"
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query]
                Resource: !GetAtt SchedulesTable.Arn
              # A download link has the rights of the role that signed it.
              - Effect: Allow
                Action: s3:GetObject
                Resource: !Sub "${Files.Arn}/reports/*"

  OpsFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: reportq-ops}
    Properties:
      Description: Lists and redrives dead letters and events, and lists and deletes schedules.
      Role: !GetAtt OpsRole.Arn

  OpsRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}
      ManagedPolicyArns:
        - !Ref WriteLogsPolicy
        - !Ref ReadCatalogPolicy
        - !Ref SendEventsPolicy
      Policies:
        - PolicyName: ops
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem]
                Resource: !GetAtt ReportsTable.Arn
              - Effect: Allow
                Action: dynamodb:Query
                Resource:
                  - !Sub "${ReportsTable.Arn}/index/by_due"
                  - !Sub "${PendingTable.Arn}/index/by_position"
                  - !Sub "${PendingTable.Arn}/index/by_id"
                  - !Sub "${HistoryTable.Arn}/index/by_position"
                  - !Sub "${SchedulesTable.Arn}/index/by_name"
              # A redrive of a scheduled report leaves a record for its run.
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:DeleteItem]
                Resource: !GetAtt SchedulesTable.Arn
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:DeleteItem]
                Resource: !GetAtt HistoryTable.Arn
              - Effect: Allow
                Action: dynamodb:GetItem
                Resource: !GetAtt PendingTable.Arn
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:ChangeMessageVisibility]
                Resource: !GetAtt DeadLetterQueue.Arn
              # A redrive judges a request again. No report's file is within reach.
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject]
                Resource: !Sub "${Files.Arn}/reports/*/params*.json"
              - Effect: Allow
                Action: s3:GetObject
                Resource: !Sub "${Files.Arn}/reports/*/data.json"

  WorkerFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: reportq-worker}
    Properties:
      Description: Makes reports.
      Role: !GetAtt WorkerRole.Arn
      MemorySize: !Ref WorkerMemory
      EphemeralStorage: {Size: !Ref WorkerStorage}
      Timeout: !Ref WorkerTimeout
      VpcConfig: !If
        - WorkerInVpc
        - {SubnetIds: !Ref Subnets, SecurityGroupIds: !Ref SecurityGroups}
        - !Ref AWS::NoValue
      Events:
        Jobs:
          Type: SQS
          Properties:
            Queue: !GetAtt JobsQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig:
              # MiniStack needs a number here, and a parameter's value is always text.
              MaximumConcurrency: !If [DefaultWorkers, 4, !Ref Workers]

  WorkerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}
      ManagedPolicyArns:
        - !Ref WriteLogsPolicy
        - !Ref ReadCatalogPolicy
        - !Ref SendEventsPolicy
        - !If [HasAthena, !Ref QueryAthenaPolicy, !Ref AWS::NoValue]
        - !If [WorkerInVpc, !Ref JoinVpcPolicy, !Ref AWS::NoValue]
        - !If [HasKmsKeys, !Ref DecryptPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: worker
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - sqs:ReceiveMessage
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                  - sqs:ChangeMessageVisibility
                Resource: !GetAtt JobsQueue.Arn
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem]
                Resource: !GetAtt ReportsTable.Arn
              # Each change of a scheduled report's status leaves a record for its run.
              - Effect: Allow
                Action: dynamodb:PutItem
                Resource: !GetAtt SchedulesTable.Arn
              - Effect: Allow
                Action: [s3:GetObject, s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
                Resource: !Sub "${Files.Arn}/reports/*"
              - !If
                - HasSourceSecrets
                - Effect: Allow
                  Action: secretsmanager:GetSecretValue
                  Resource: !Ref SourceSecrets
                - !Ref AWS::NoValue
              - !If
                - HasDatabaseUsers
                - Effect: Allow
                  Action: rds-db:connect
                  Resource: !Ref DatabaseUsers
                - !Ref AWS::NoValue
              - !If
                - HasSourceBuckets
                - Effect: Allow
                  Action: s3:ListBucket
                  Resource: !Ref SourceBuckets
                - !Ref AWS::NoValue
              - !If
                - HasSourceBuckets
                - Effect: Allow
                  Action: s3:GetObject
                  Resource: !Split [",", !Sub ["${Arns}/*", {Arns: !Join ["/*,", !Ref SourceBuckets]}]]
                - !Ref AWS::NoValue
              - !If
                - HasSourceTables
                - Effect: Allow
                  Action: [dynamodb:DescribeTable, dynamodb:Query, dynamodb:Scan]
                  Resource: !Ref SourceTables
                - !Ref AWS::NoValue
              - !If
                - HasSourceTables
                - Effect: Allow
                  Action: [dynamodb:Query, dynamodb:Scan]
                  Resource: !Split [",", !Sub ["${Arns}/index/*", {Arns: !Join ["/index/*,", !Ref SourceTables]}]]
                - !Ref AWS::NoValue

  SweeperFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: reportq-sweeper}
    Properties:
      Description: Runs schedules, resends pending events and rescues overdue reports.
      Role: !GetAtt SweeperRole.Arn
      Timeout: 55
      # The next minute's run is the retry.
      EventInvokeConfig: {MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60}
      Events:
        EachMinute:
          Type: Schedule
          Properties:
            Schedule: rate(1 minute)

  SweeperRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}
      ManagedPolicyArns:
        - !Ref WriteLogsPolicy
        - !Ref ReadCatalogPolicy
        - !Ref SendEventsPolicy
        - !Ref RunSchedulesPolicy
      Policies:
        - PolicyName: sweeper
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem]
                Resource: !GetAtt ReportsTable.Arn
              - Effect: Allow
                Action: dynamodb:Query
                Resource:
                  - !Sub "${PendingTable.Arn}/index/by_position"
                  - !Sub "${SchedulesTable.Arn}/index/by_due"
              - Effect: Allow
                Action: [dynamodb:Query, dynamodb:Scan]
                Resource:
                  - !Sub "${ReportsTable.Arn}/index/by_due"
                  - !Sub "${ReportsTable.Arn}/index/by_active"
              # The list of a for_each is a report's file.
              - Effect: Allow
                Action: s3:GetObject
                Resource: !Sub "${Files.Arn}/reports/*"
              # Parameters that are too large for a report's row.
              - Effect: Allow
                Action: [s3:PutObject, s3:DeleteObject]
                Resource: !Sub "${Files.Arn}/reports/*/params*.json"

  RelayFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: reportq-relay}
    Properties:
      Description: Delivers webhooks, mail and files, and stops the Athena queries of reports that have ended.
      Role: !GetAtt RelayRole.Arn
      # A batch is sent at once: up to ten messages, each with a file of 7 MB.
      MemorySize: 1024
      # A webhook has 15 seconds, and a delivery 45.
      Timeout: 60
      Environment:
        Variables:
          # The API's endpoint, spelled out because MiniStack's ApiEndpoint is not a valid URL.
          REPORTQ_PUBLIC_URL: !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}
      VpcConfig: !If
        - RelayInVpc
        - {SubnetIds: !Ref Subnets, SecurityGroupIds: !Ref SecurityGroups}
        - !Ref AWS::NoValue
      Events:
        Webhooks:
          Type: SQS
          Properties:
            Queue: !GetAtt RelayQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            # A receiver that hangs must not use up the account's concurrency, which may be 10.
            ScalingConfig: {MaximumConcurrency: 3}

  RelayRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}
      ManagedPolicyArns:
        - !Ref WriteLogsPolicy
        - !Ref ReadCatalogPolicy
        - !If [HasDeliveryBuckets, !Ref WriteBucketsPolicy, !Ref AWS::NoValue]
        - !If [RelayInVpc, !Ref JoinVpcPolicy, !Ref AWS::NoValue]
        - !If [HasKmsKeys, !Ref DecryptPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: relay
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              # It sends too, since a failed delivery has webhooks of its own.
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:SendMessage]
                Resource: !GetAtt RelayQueue.Arn
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:DeleteItem]
                Resource: !GetAtt PendingTable.Arn
              - Effect: Allow
                Action: dynamodb:PutItem
                Resource: !GetAtt HistoryTable.Arn
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem]
                Resource: [!GetAtt ReportsTable.Arn, !GetAtt SchedulesTable.Arn]
              - Effect: Allow
                Action: s3:GetObject
                Resource: !Sub "${Files.Arn}/reports/*"
              # The call is SendEmail, but SES asks for SendRawEmail when its content is raw.
              - !If
                - HasMailIdentities
                - Effect: Allow
                  Action: [ses:SendEmail, ses:SendRawEmail]
                  Resource: !Ref MailIdentities
                - !Ref AWS::NoValue
              - !If
                - HasMailSecrets
                - Effect: Allow
                  Action: secretsmanager:GetSecretValue
                  Resource: !Ref MailSecrets
                - !Ref AWS::NoValue
              - !If
                - HasDeliveryRoles
                - Effect: Allow
                  Action: sts:AssumeRole
                  Resource: !Ref DeliveryRoles
                - !Ref AWS::NoValue
              - !If
                - HasWebhookSecrets
                - Effect: Allow
                  Action: secretsmanager:GetSecretValue
                  Resource: !Ref WebhookSecrets
                - !Ref AWS::NoValue
              - !If
                - HasAthena
                - Effect: Allow
                  Action: athena:StopQueryExecution
                  Resource: !Ref AthenaWorkgroups
                - !Ref AWS::NoValue

  ExpireFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: reportq-expire}
    Properties:
      Description: Deletes the files of a report whose row is gone.
      Role: !GetAtt ExpireRole.Arn
      Timeout: 120
      Events:
        RemovedRows:
          Type: DynamoDB
          Properties:
            Stream: !GetAtt ReportsTable.StreamArn
            StartingPosition: TRIM_HORIZON
            BatchSize: 50
            FilterCriteria:
              Filters:
                - Pattern: '{"eventName": ["REMOVE"]}'
            FunctionResponseTypes: [ReportBatchItemFailures]
            # Without a bound, one bad record would hold its shard for a day.
            MaximumRetryAttempts: 10
            BisectBatchOnFunctionError: true
            DestinationConfig:
              OnFailure: {Type: SQS, Destination: !GetAtt ExpireFailuresQueue.Arn}

  ExpireRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}
      ManagedPolicyArns:
        - !Ref WriteLogsPolicy
        - !Ref SendEventsPolicy
      Policies:
        - PolicyName: expire
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              # For the tombstone that answers 410.
              - Effect: Allow
                Action: dynamodb:PutItem
                Resource: !GetAtt ReportsTable.Arn
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt Files.Arn
                Condition:
                  StringLike: {s3:prefix: reports/*}
              - Effect: Allow
                Action:
                  - dynamodb:DescribeStream
                  - dynamodb:GetRecords
                  - dynamodb:GetShardIterator
                  - dynamodb:ListStreams
                Resource: !GetAtt ReportsTable.StreamArn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt ExpireFailuresQueue.Arn
              - Effect: Allow
                Action: s3:DeleteObject
                Resource: !Sub "${Files.Arn}/reports/*"

  # Rights that several functions share

  WriteLogsPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Write to the stack's log group.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [logs:CreateLogStream, logs:PutLogEvents]
            Resource: !GetAtt Logs.Arn

  ReadCatalogPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Read the published catalog.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: s3:GetObject
            Resource: !Sub "${Files.Arn}/catalog/*"
          # With no prefix condition, or S3 answers 403 and not 404 for a missing key.
          - Effect: Allow
            Action: s3:ListBucket
            Resource: !GetAtt Files.Arn

  SendEventsPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Commit events to the outbox, send them and record the outcome.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:PutItem, dynamodb:DeleteItem]
            Resource: !GetAtt PendingTable.Arn
          - Effect: Allow
            Action: dynamodb:PutItem
            Resource: !GetAtt HistoryTable.Arn
          - Effect: Allow
            Action: sqs:SendMessage
            Resource: [!GetAtt JobsQueue.Arn, !GetAtt RelayQueue.Arn]

  RunSchedulesPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Keep schedules and their runs, and count each caller's recipients.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:UpdateItem, dynamodb:DeleteItem]
            Resource: !GetAtt SchedulesTable.Arn

  WriteBucketsPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasDeliveryBuckets
    Properties:
      Description: Deliver files to DeliveryBuckets.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          # GetObject is for HeadObject, which tells whether a file that is there already is the same one.
          - Effect: Allow
            Action: [s3:PutObject, s3:GetObject, s3:ListMultipartUploadParts, s3:AbortMultipartUpload]
            Resource: !Split [",", !Sub ["${Arns}/*", {Arns: !Join ["/*,", !Ref DeliveryBuckets]}]]
          - !If
            - HasKmsKeys
            - Effect: Allow
              Action: kms:GenerateDataKey
              Resource: !Ref KmsKeys
            - !Ref AWS::NoValue

  # Athena reads and writes with the rights of whoever starts the query.
  QueryAthenaPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasAthena
    Properties:
      Description: Run queries in AthenaWorkgroups, over AthenaDatabases, into AthenaResults.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [athena:StartQueryExecution, athena:GetQueryExecution, athena:GetQueryResults]
            Resource: !Ref AthenaWorkgroups
          - Effect: Allow
            Action:
              - glue:GetDatabase
              - glue:GetDatabases
              - glue:GetTable
              - glue:GetTables
              - glue:GetPartition
              - glue:GetPartitions
              - glue:BatchGetPartition
            Resource: !Split
              - ","
              - !Sub
                - arn:${AWS::Partition}:glue:*:${AWS::AccountId}:catalog,${Databases},${Tables}/*
                - Databases: !Join [",", !Ref AthenaDatabases]
                  Tables: !Join [":table/", !Split [":database/", !Join ["/*,", !Ref AthenaDatabases]]]
          - Effect: Allow
            Action: [s3:GetBucketLocation, s3:ListBucket]
            Resource: !Select [0, !Split ["/", !Ref AthenaResults]]
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:AbortMultipartUpload, s3:ListMultipartUploadParts]
            Resource: !Sub ${AthenaResults}/*
          - !If
            - HasSourceBuckets
            - Effect: Allow
              Action: s3:GetBucketLocation
              Resource: !Ref SourceBuckets
            - !Ref AWS::NoValue
          # For results that are encrypted.
          - !If
            - HasKmsKeys
            - Effect: Allow
              Action: kms:GenerateDataKey
              Resource: !Ref KmsKeys
            - !Ref AWS::NoValue

  JoinVpcPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: WorkerInVpc
    Properties:
      Description: Let Lambda, but not the function's own code, manage its network interfaces.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - ec2:AssignPrivateIpAddresses
              - ec2:CreateNetworkInterface
              - ec2:DeleteNetworkInterface
              - ec2:DescribeNetworkInterfaces
              - ec2:DescribeSubnets
              - ec2:UnassignPrivateIpAddresses
            Resource: "*"
          - Effect: Deny
            Action: ec2:*
            Resource: "*"
            Condition:
              ArnLike:
                lambda:SourceFunctionArn: !Sub arn:${AWS::Partition}:lambda:*:${AWS::AccountId}:function:*

  DecryptPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasKmsKeys
    Properties:
      Description: Use the keys in KmsKeys.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: kms:Decrypt
            Resource: !Ref KmsKeys

  # The HTTP API. Plain resources, because AWS::Serverless::HttpApi cannot choose its authorizer
  # by a parameter.

  Api:
    Type: AWS::ApiGatewayV2::Api
    Properties:
      Name: !Ref AWS::StackName
      ProtocolType: HTTP
      CorsConfiguration: !If
        - HasCors
        - AllowOrigins: !Ref CorsOrigins
          AllowMethods: [GET, POST, PUT, DELETE]
          AllowHeaders: [authorization, content-type, prefer, x-amz-content-sha256, x-amz-date, x-amz-security-token]
          ExposeHeaders: [location, retry-after]
          MaxAge: 3600
        - !Ref AWS::NoValue

  Stage:
    Type: AWS::ApiGatewayV2::Stage
    Properties:
      ApiId: !Ref Api
      StageName: $default
      AutoDeploy: true
      AccessLogSettings:
        DestinationArn: !GetAtt AccessLogs.Arn
        Format: >-
          {"request_id":"$context.requestId","time":"$context.requestTime","ip":"$context.identity.sourceIp",
          "route":"$context.routeKey","status":"$context.status","ms":"$context.responseLatency",
          "error":"$context.error.message"}

  JwtAuthorizer:
    Type: AWS::ApiGatewayV2::Authorizer
    Condition: Jwt
    Properties:
      ApiId: !Ref Api
      Name: callers
      AuthorizerType: JWT
      IdentitySource: [$request.header.Authorization]
      JwtConfiguration:
        Issuer: !Ref JwtIssuer
        Audience: !Split [",", !Ref JwtAudience]

  RequestIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt RequestFunction.Arn
      PayloadFormatVersion: "2.0"

  RequestPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref RequestFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  GetIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt GetFunction.Arn
      PayloadFormatVersion: "2.0"

  GetPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref GetFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  OpsIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt OpsFunction.Arn
      PayloadFormatVersion: "2.0"

  OpsPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref OpsFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  # An update may keep what a route leaves out, and an IAM route can have no scope, so the type and
  # the scopes are always given. A route for each mode would not do: on a change of Auth, the new
  # one is made before the old one goes, and their keys clash.

  RequestRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: POST /reports
      Target: !Sub integrations/${RequestIntegration}
      AuthorizationType: !If [Jwt, JWT, AWS_IAM]
      AuthorizerId: !If [Jwt, !Ref JwtAuthorizer, !Ref AWS::NoValue]
      AuthorizationScopes: !If [Jwt, [!Ref JwtScope], []]

  CancelRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: POST /reports/{hashcode}/cancel
      Target: !Sub integrations/${RequestIntegration}
      AuthorizationType: !If [Jwt, JWT, AWS_IAM]
      AuthorizerId: !If [Jwt, !Ref JwtAuthorizer, !Ref AWS::NoValue]
      AuthorizationScopes: !If [Jwt, [!Ref JwtScope], []]

  DeleteRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: DELETE /reports/{hashcode}
      Target: !Sub integrations/${RequestIntegration}
      AuthorizationType: !If [Jwt, JWT, AWS_IAM]
      AuthorizerId: !If [Jwt, !Ref JwtAuthorizer, !Ref AWS::NoValue]
      AuthorizationScopes: !If [Jwt, [!Ref JwtScope], []]

  GetRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: GET /reports/{hashcode}
      Target: !Sub integrations/${GetIntegration}
      AuthorizationType: !If [Jwt, JWT, AWS_IAM]
      AuthorizerId: !If [Jwt, !Ref JwtAuthorizer, !Ref AWS::NoValue]
      AuthorizationScopes: !If [Jwt, [!Ref JwtScope], []]

  ListRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: GET /reports
      Target: !Sub integrations/${GetIntegration}
      AuthorizationType: !If [Jwt, JWT, AWS_IAM]
      AuthorizerId: !If [Jwt, !Ref JwtAuthorizer, !Ref AWS::NoValue]
      AuthorizationScopes: !If [Jwt, [!Ref JwtScope], []]

  CreateScheduleRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: POST /schedules
      Target: !Sub integrations/${RequestIntegration}
      AuthorizationType: !If [Jwt, JWT, AWS_IAM]
      AuthorizerId: !If [Jwt, !Ref JwtAuthorizer, !Ref AWS::NoValue]
      AuthorizationScopes: !If [Jwt, [!Ref JwtScope], []]

  ReplaceScheduleRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: PUT /schedules/{id}
      Target: !Sub integrations/${RequestIntegration}
      AuthorizationType: !If [Jwt, JWT, AWS_IAM]
      AuthorizerId: !If [Jwt, !Ref JwtAuthorizer, !Ref AWS::NoValue]
      AuthorizationScopes: !If [Jwt, [!Ref JwtScope], []]

  DeleteScheduleRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: DELETE /schedules/{id}
      Target: !Sub integrations/${RequestIntegration}
      AuthorizationType: !If [Jwt, JWT, AWS_IAM]
      AuthorizerId: !If [Jwt, !Ref JwtAuthorizer, !Ref AWS::NoValue]
      AuthorizationScopes: !If [Jwt, [!Ref JwtScope], []]

  RunScheduleRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: POST /schedules/{id}/run
      Target: !Sub integrations/${RequestIntegration}
      AuthorizationType: !If [Jwt, JWT, AWS_IAM]
      AuthorizerId: !If [Jwt, !Ref JwtAuthorizer, !Ref AWS::NoValue]
      AuthorizationScopes: !If [Jwt, [!Ref JwtScope], []]

  GetScheduleRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: GET /schedules/{id}
      Target: !Sub integrations/${GetIntegration}
      AuthorizationType: !If [Jwt, JWT, AWS_IAM]
      AuthorizerId: !If [Jwt, !Ref JwtAuthorizer, !Ref AWS::NoValue]
      AuthorizationScopes: !If [Jwt, [!Ref JwtScope], []]

  ListSchedulesRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: GET /schedules
      Target: !Sub integrations/${GetIntegration}
      AuthorizationType: !If [Jwt, JWT, AWS_IAM]
      AuthorizerId: !If [Jwt, !Ref JwtAuthorizer, !Ref AWS::NoValue]
      AuthorizationScopes: !If [Jwt, [!Ref JwtScope], []]

  ListRunsRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: GET /schedules/{id}/runs
      Target: !Sub integrations/${GetIntegration}
      AuthorizationType: !If [Jwt, JWT, AWS_IAM]
      AuthorizerId: !If [Jwt, !Ref JwtAuthorizer, !Ref AWS::NoValue]
      AuthorizationScopes: !If [Jwt, [!Ref JwtScope], []]

  DefinitionsRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: GET /definitions
      Target: !Sub integrations/${GetIntegration}
      AuthorizationType: !If [Jwt, JWT, AWS_IAM]
      AuthorizerId: !If [Jwt, !Ref JwtAuthorizer, !Ref AWS::NoValue]
      AuthorizationScopes: !If [Jwt, [!Ref JwtScope], []]

  OpenApiRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: GET /openapi.json
      Target: !Sub integrations/${GetIntegration}
      AuthorizationType: !If [Jwt, JWT, AWS_IAM]
      AuthorizerId: !If [Jwt, !Ref JwtAuthorizer, !Ref AWS::NoValue]
      AuthorizationScopes: !If [Jwt, [!Ref JwtScope], []]

  OpsGetRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: GET /ops/{path+}
      Target: !Sub integrations/${OpsIntegration}
      AuthorizationType: AWS_IAM

  OpsPostRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: POST /ops/{path+}
      Target: !Sub integrations/${OpsIntegration}
      AuthorizationType: AWS_IAM

  OpsDeleteRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: DELETE /ops/{path+}
      Target: !Sub integrations/${OpsIntegration}
      AuthorizationType: AWS_IAM

  # Operators and trusted callers have no token, so a JWT stack serves them the callers' routes under /iam.

  IamGetRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: Jwt
    Properties:
      ApiId: !Ref Api
      RouteKey: GET /iam/{path+}
      Target: !Sub integrations/${GetIntegration}
      AuthorizationType: AWS_IAM

  IamPostRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: Jwt
    Properties:
      ApiId: !Ref Api
      RouteKey: POST /iam/{path+}
      Target: !Sub integrations/${RequestIntegration}
      AuthorizationType: AWS_IAM

  IamPutRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: Jwt
    Properties:
      ApiId: !Ref Api
      RouteKey: PUT /iam/{path+}
      Target: !Sub integrations/${RequestIntegration}
      AuthorizationType: AWS_IAM

  IamDeleteRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: Jwt
    Properties:
      ApiId: !Ref Api
      RouteKey: DELETE /iam/{path+}
      Target: !Sub integrations/${RequestIntegration}
      AuthorizationType: AWS_IAM

  # The links in mail. A recipient has no credentials, so the token in the path is all that is checked.
  # The access log holds the route and not the path, and so no token.

  MailFileRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasMail
    Properties:
      ApiId: !Ref Api
      RouteKey: GET /mail/files/{token}
      Target: !Sub integrations/${RequestIntegration}
      AuthorizationType: NONE

  AskToUnsubscribeRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasMail
    Properties:
      ApiId: !Ref Api
      RouteKey: GET /mail/unsubscribe/{token}
      Target: !Sub integrations/${RequestIntegration}
      AuthorizationType: NONE

  UnsubscribeRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasMail
    Properties:
      ApiId: !Ref Api
      RouteKey: POST /mail/unsubscribe/{token}
      Target: !Sub integrations/${RequestIntegration}
      AuthorizationType: NONE

  # Policies for users to attach to their own roles. They outlive the stack, because IAM will not
  # delete a policy that is attached.

  CallerPolicy:
    Type: AWS::IAM::ManagedPolicy
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: Call the API. Only the roles in Operators get past /ops and /iam.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: cloudformation:DescribeStacks
            Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/${AWS::StackName}/*
          - Effect: Allow
            Action: execute-api:Invoke
            Resource: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  PublisherPolicy:
    Type: AWS::IAM::ManagedPolicy
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: Run reportq publish.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: cloudformation:DescribeStacks
            Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/${AWS::StackName}/*
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:AbortMultipartUpload]
            Resource: !Sub "${Files.Arn}/catalog/*"
          - Effect: Allow
            Action: s3:ListBucket
            Resource: !GetAtt Files.Arn

  # Logs, alarms and the dashboard

  # One group for all functions, so that one query follows a hashcode through them.
  Logs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /reportq/${AWS::StackName}/functions
      RetentionInDays: !Ref LogRetention

  AccessLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/vendedlogs/reportq/${AWS::StackName}/api
      RetentionInDays: !Ref LogRetention

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A report ran out of attempts. Fix the cause, then run reportq redrive.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadLetterQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]

  # SQS's own age of the oldest message leaves out any that was received three times.
  OldestQueuedReportAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A report has waited 30 minutes for a worker. Raise Workers, or find the outage.
      Namespace: reportq
      MetricName: OldestQueuedReport
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1800
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]

  OldestPendingEventAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: An event has been failing for 15 minutes. See reportq events.
      Namespace: reportq
      MetricName: OldestPendingEvent
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 900
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]

  DeadEventsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: An event was given up on in the last day. Fix its receiver, then resend it.
      Namespace: reportq
      MetricName: DeadEvents
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]

  FailedRunsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A run of a schedule failed. The log line schedule.failed names it.
      Namespace: reportq
      MetricName: FailedRuns
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]

  MissedTicksAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A schedule's tick was not run. The log line schedule.missed names it.
      Namespace: reportq
      MetricName: MissedTicks
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]

  FailedDeliveriesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A mail or a file was not delivered. See reportq events dead, fix the cause, then resend it.
      Namespace: reportq
      MetricName: FailedDeliveries
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]

  ExpireFailuresAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: An expired report's files could not be deleted, and wait for the bucket's backstop rule.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt ExpireFailuresQueue.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]

  ApiErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The request, get or ops function has been failing for 10 minutes.
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{Name: ApiId, Value: !Ref Api}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]

  WorkerErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The worker function crashed or timed out.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref WorkerFunction}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]

  SweeperErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The sweeper function crashed or timed out.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref SweeperFunction}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]

  # The other alarms on the sweeper's metrics take silence for health.
  SweeperSilentAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The sweeper has reported nothing for 10 minutes. Check its schedule, throttles and log.
      Namespace: reportq
      MetricName: OldestQueuedReport
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: SampleCount
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]

  RelayErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The relay function crashed or timed out.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref RelayFunction}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]

  ExpireErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The expire function crashed or timed out.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref ExpireFunction}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]

  # One for each function, because MiniStack cannot deploy an alarm on a sum of metrics.

  RequestThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Lambda throttled the request function. Lower Workers, or raise the account's concurrency.
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref RequestFunction}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]

  GetThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Lambda throttled the get function. Lower Workers, or raise the account's concurrency.
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref GetFunction}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]

  OpsThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Lambda throttled the ops function. Lower Workers, or raise the account's concurrency.
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref OpsFunction}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]

  WorkerThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Lambda throttled the worker function. Lower Workers, or raise the account's concurrency.
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref WorkerFunction}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]

  SweeperThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Lambda throttled the sweeper function. Lower Workers, or raise the account's concurrency.
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref SweeperFunction}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]

  RelayThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Lambda throttled the relay function. Lower Workers, or raise the account's concurrency.
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref RelayFunction}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]

  ExpireThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Lambda throttled the expire function. Lower Workers, or raise the account's concurrency.
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref ExpireFunction}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Requests", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["reportq", "Requested", "Stack", "${AWS::StackName}"],
              ["reportq", "Reused", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Outcomes", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["reportq", "Succeeded", "Stack", "${AWS::StackName}"],
              ["reportq", "Failed", "Stack", "${AWS::StackName}"],
              ["reportq", "Retried", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Queue wait and run time (ms)", "region": "${AWS::Region}", "stat": "p50", "metrics": [
              ["reportq", "QueueWait", "Stack", "${AWS::StackName}"],
              ["reportq", "QueueWait", "Stack", "${AWS::StackName}", {"stat": "p99"}],
              ["reportq", "RunTime", "Stack", "${AWS::StackName}"],
              ["reportq", "RunTime", "Stack", "${AWS::StackName}", {"stat": "p99"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Rows and bytes", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["reportq", "Rows", "Stack", "${AWS::StackName}"],
              ["reportq", "Bytes", "Stack", "${AWS::StackName}", {"yAxis": "right"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Waiting reports and dead letters", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${JobsQueue.QueueName}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeadLetterQueue.QueueName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Oldest queued report and pending event (s)", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["reportq", "OldestQueuedReport", "Stack", "${AWS::StackName}"],
              ["reportq", "OldestPendingEvent", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Dead events", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["reportq", "DeadEvents", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Failed runs and missed ticks", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["reportq", "FailedRuns", "Stack", "${AWS::StackName}"],
              ["reportq", "MissedTicks", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Deliveries", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["reportq", "Delivered", "Stack", "${AWS::StackName}"],
              ["reportq", "FailedDeliveries", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "API answers", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["AWS/ApiGateway", "Count", "ApiId", "${Api}"],
              ["AWS/ApiGateway", "4xx", "ApiId", "${Api}"],
              ["AWS/ApiGateway", "5xx", "ApiId", "${Api}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Function errors", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["AWS/Lambda", "Errors", "FunctionName", "${RequestFunction}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${GetFunction}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${OpsFunction}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${WorkerFunction}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${SweeperFunction}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${RelayFunction}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${ExpireFunction}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Function throttles", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["AWS/Lambda", "Throttles", "FunctionName", "${RequestFunction}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${GetFunction}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${OpsFunction}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${WorkerFunction}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${SweeperFunction}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${RelayFunction}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${ExpireFunction}"]]}}
        ]}

Outputs:
  ApiUrl:
    Description: Where callers send requests.
    Value: !GetAtt Api.ApiEndpoint
  Auth:
    Description: How callers prove who they are.
    Value: !Ref Auth
  Bucket:
    Description: Holds the published catalog and the reports.
    Value: !Ref Files
  CallerPolicy:
    Description: Attach it to the roles of IAM callers and operators.
    Value: !Ref CallerPolicy
  PublisherPolicy:
    Description: Attach it to the role that runs reportq publish.
    Value: !Ref PublisherPolicy
  WorkerRole:
    Description: The role to name in a source's own resource policy.
    Value: !GetAtt WorkerRole.Arn
  RelayRole:
    Description: The role to name in a delivery role's trust policy, or in a destination's bucket policy.
    Value: !GetAtt RelayRole.Arn
  DeadLetterQueue:
    Description: Holds the messages of reports that ran out of attempts.
    Value: !Ref DeadLetterQueue
  LogGroup:
    Description: Holds every function's logs.
    Value: !Ref Logs
