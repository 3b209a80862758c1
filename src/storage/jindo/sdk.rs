//! Safe calls into Alibaba's JindoSDK, which the user supplies and which is loaded at run time.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, PoisonError};

use libloading::Library;

use crate::error::{Code, Error, Result};
use crate::runtime::Credentials;
use crate::storage::http::root_cause;
use crate::storage::keys::redact;
use crate::storage::{Listed, file_name};

type Handle = *mut c_void;
type Text = *const c_char;

macro_rules! functions {
    ($(fn $name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        pub struct Api {
            $($name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl Api {
            unsafe fn find(library: &'static Library) -> Result<Api, libloading::Error> {
                Ok(Api { $($name: unsafe { *library.get(stringify!($name))? },)* })
            }
        }
    };
}

// A test holds these and the constants against the SDK's headers.
functions! {
    fn jdo_createOptions() -> Handle;
    fn jdo_setOption(Handle, Text, Text);
    fn jdo_freeOptions(Handle);
    fn jdo_createStore(Handle, Text) -> Handle;
    fn jdo_init(Handle, Text);
    fn jdo_destroyStore(Handle);
    fn jdo_freeStore(Handle);
    fn jdo_createHandleCtx1(Handle) -> Handle;
    fn jdo_createHandleCtx2(Handle, Handle) -> Handle;
    fn jdo_getHandleCtxErrorCode(Handle) -> i32;
    fn jdo_getHandleCtxErrorMsg(Handle) -> Text;
    fn jdo_freeHandleCtx(Handle);
    fn jdo_open(Handle, Text, i32, i16, Handle) -> Handle;
    fn jdo_pread(Handle, *mut c_char, i64, i64, Handle) -> i64;
    fn jdo_write(Handle, Text, i64, Handle) -> i64;
    fn jdo_close(Handle, Handle) -> bool;
    fn jdo_freeIOContext(Handle);
    fn jdo_mkdir(Handle, Text, bool, i16, Handle) -> bool;
    fn jdo_rename(Handle, Text, Text, Handle) -> bool;
    fn jdo_remove(Handle, Text, bool, Handle) -> bool;
    fn jdo_getFileStatus(Handle, Text, Handle) -> Handle;
    fn jdo_getFileStatusPath(Handle) -> Text;
    fn jdo_getFileStatusType(Handle) -> i8;
    fn jdo_getFileStatusSize(Handle) -> i64;
    fn jdo_getFileStatusMtime(Handle) -> i64;
    fn jdo_freeFileStatus(Handle);
    fn jdo_listDir(Handle, Text, bool, Handle) -> Handle;
    fn jdo_getListDirResultSize(Handle) -> i64;
    fn jdo_getListDirFileStatus(Handle, usize) -> Handle;
    fn jdo_isListDirResultTruncated(Handle) -> bool;
    fn jdo_getListDirResultNextMarker(Handle) -> Text;
    fn jdo_freeListDirResult(Handle);
}

pub const JDO_OPEN_FLAG_CREATE: i32 = 0x01;
pub const JDO_OPEN_FLAG_OVERWRITE: i32 = 0x02;
pub const JDO_OPEN_FLAG_READ_ONLY: i32 = 0x10000;
const JDO_FILE_TYPE_DIRECTORY: i8 = 1;
const JDO_CLIENT_ILLEGAL_CONF_ERROR: i32 = 1001;
const JDO_FILE_NOT_FOUND_ERROR: i32 = 3001;
const JDO_RENAME_DST_PARENT_NOT_FOUND_ERROR: i32 = 4102;
const JDO_RENAME_SRC_NOT_FOUND_ERROR: i32 = 4104;
const JDO_RENAME_DST_EXIST_AS_FILE_ERROR: i32 = 4105;
const JDO_DELETE_DIRECTORY_NOT_EMPTY_ERROR: i32 = 4109;
const JDO_FILE_ALREADY_EXISTS_ERROR: i32 = 4111;
const JDO_INVALID_PATH_ERROR: i32 = 4112;
const JDO_RENAME_DST_EXIST_ERROR: i32 = 4114;
const JDO_NO_PERMISSION_ERROR: i32 = 4121;
const JDO_PATH_NOT_EMPTY_DIRECTORY_ERROR: i32 = 4124;
const JDO_EOF_ERROR: i32 = 4126;
const JDO_NOT_DLS_BUCKET_ERROR: i32 = 4127;
const JDO_SECURITY_ERROR: i32 = 5000;
const JDO_ACL_DENY_ERROR: i32 = 5003;
const JDO_REST_HTTP_403_ERROR: i32 = 6403;
/// The SDK applies the umask.
const PERMISSIONS: i16 = 0o777;

impl Api {
    /// A library stays loaded, since it has threads of its own. A forked child has none of them, and would hang.
    pub fn load(path: &str) -> Result<&'static Api> {
        static LOADED: Mutex<Vec<(String, u32, &Api)>> = Mutex::new(Vec::new());
        let (mut loaded, process) = (LOADED.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
        if let Some((_, loader, api)) = loaded.iter().find(|(other, ..)| other == path) {
            ensure!(*loader == process, Invalid, "JindoSDK was loaded before a fork, and cannot be used in the child");
            return Ok(api);
        }
        // SAFETY: the user vouches that the library is JindoSDK, whose functions have the types above.
        let api = unsafe { Library::new(path).and_then(|library| Api::find(Box::leak(library.into()))) };
        let api = api.map_err(|error| {
            err!(
                Unsupported,
                "OSS-HDFS needs Alibaba's JindoSDK 6: install it, and set JINDOSDK_HOME, or set 'fs.oss.jindo.library' \
                 to the path of its libjindosdk_c.so ({})",
                root_cause(&error)
            )
        })?;
        loaded.push((path.into(), process, Box::leak(api.into())));
        Ok(loaded[loaded.len() - 1].2)
    }
}

/// An object of the SDK's that is not NULL, with the function that frees it.
struct Owned(Handle, unsafe extern "C" fn(Handle));

// SAFETY: the SDK's objects are tied to no thread. Only a store, which is made for that, is used by several at once.
unsafe impl Send for Owned {}
unsafe impl Sync for Owned {}

impl Owned {
    fn new(handle: Handle, free: unsafe extern "C" fn(Handle)) -> Result<Owned> {
        ensure!(!handle.is_null(), Unavailable, "JindoSDK failed and gave no cause");
        Ok(Owned(handle, free))
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: this is the only owner.
        unsafe { self.1(self.0) }
    }
}

fn c_text(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| err!(Invalid, "a path or an option holds a NUL character"))
}

unsafe fn string(text: Text) -> String {
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into() }
}

fn new_options<'a>(api: &Api, pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Owned> {
    // SAFETY: the SDK copies the strings.
    unsafe {
        let options = Owned::new((api.jdo_createOptions)(), api.jdo_freeOptions)?;
        for (key, value) in pairs {
            (api.jdo_setOption)(options.0, c_text(key)?.as_ptr(), c_text(value)?.as_ptr());
        }
        Ok(options)
    }
}

/// A bucket under one set of credentials. In all its calls, each handle is live and each string outlives the call.
pub struct Session {
    api: &'static Api,
    store: Owned,
    /// It must outlive the store.
    _options: Owned,
    pub credentials: Arc<Credentials>,
}

impl Session {
    pub fn start(
        api: &'static Api,
        url: &str,
        settings: &[(String, String)],
        credentials: Arc<Credentials>,
    ) -> Result<Session> {
        let keys = [("fs.oss.accessKeyId", &credentials.id), ("fs.oss.accessKeySecret", &credentials.secret)];
        let keys = keys.into_iter().chain(credentials.token.iter().map(|token| ("fs.oss.securityToken", token)));
        let pairs = settings.iter().map(|(key, value)| (key.as_str(), value)).chain(keys);
        let options = new_options(api, pairs.map(|(key, value)| (key, value.as_str())))?;
        let store = Owned::new(unsafe { (api.jdo_createStore)(options.0, c_text(url)?.as_ptr()) }, api.jdo_freeStore)?;
        let session = Session { api, store, _options: options, credentials };
        // It becomes the owner of new files.
        let user = c_text(&std::env::var("HADOOP_USER_NAME").or(std::env::var("USER")).unwrap_or("root".into()))?;
        session.call(None, |context| unsafe { (api.jdo_init)(context, user.as_ptr()) }).map(|()| session)
    }

    fn call<T>(&self, file: Option<&Owned>, call: impl FnOnce(Handle) -> T) -> Result<T> {
        let (api, store) = (self.api, self.store.0);
        let context = match file {
            Some(file) => unsafe { (api.jdo_createHandleCtx2)(store, file.0) },
            None => unsafe { (api.jdo_createHandleCtx1)(store) },
        };
        let context = Owned::new(context, api.jdo_freeHandleCtx)?;
        let result = call(context.0);
        let number = unsafe { (api.jdo_getHandleCtxErrorCode)(context.0) };
        let code = match number {
            0 => return Ok(result),
            JDO_FILE_NOT_FOUND_ERROR | JDO_RENAME_DST_PARENT_NOT_FOUND_ERROR | JDO_RENAME_SRC_NOT_FOUND_ERROR => {
                Code::NotFound
            }
            JDO_FILE_ALREADY_EXISTS_ERROR
            | JDO_RENAME_DST_EXIST_AS_FILE_ERROR
            | JDO_RENAME_DST_EXIST_ERROR
            | JDO_DELETE_DIRECTORY_NOT_EMPTY_ERROR
            | JDO_PATH_NOT_EMPTY_DIRECTORY_ERROR => Code::Exists,
            JDO_NO_PERMISSION_ERROR | JDO_SECURITY_ERROR..=JDO_ACL_DENY_ERROR | JDO_REST_HTTP_403_ERROR => Code::Denied,
            JDO_CLIENT_ILLEGAL_CONF_ERROR | JDO_INVALID_PATH_ERROR | JDO_NOT_DLS_BUCKET_ERROR => Code::Invalid,
            JDO_EOF_ERROR => Code::Corrupt,
            _ => Code::Unavailable,
        };
        let said = redact(&unsafe { string((api.jdo_getHandleCtxErrorMsg)(context.0)) }, &self.credentials);
        Err(Error { code, message: format!("JindoSDK error {number}: {said}") })
    }

    unsafe fn describe(&self, status: Handle) -> Listed {
        let api = self.api;
        unsafe {
            let path = string((api.jdo_getFileStatusPath)(status));
            Listed {
                name: file_name(path.trim_end_matches('/')).into(),
                is_dir: (api.jdo_getFileStatusType)(status) == JDO_FILE_TYPE_DIRECTORY,
                size: (api.jdo_getFileStatusSize)(status).max(0) as u64,
                modified_millis: (api.jdo_getFileStatusMtime)(status),
            }
        }
    }

    pub fn status(&self, path: &str) -> Result<Listed> {
        let (api, path) = (self.api, c_text(path)?);
        let get = |context| {
            Owned::new(unsafe { (api.jdo_getFileStatus)(context, path.as_ptr(), null_mut()) }, api.jdo_freeFileStatus)
        };
        self.call(None, get)?.map(|status| unsafe { self.describe(status.0) })
    }

    pub fn list(&self, dir: &str) -> Result<Vec<Listed>> {
        let (api, dir, mut marker, mut listed) = (self.api, c_text(dir)?, String::new(), Vec::new());
        loop {
            let options =
                new_options(api, [("JDO_LIST_OPTS_IS_ITERATIVE", "true"), ("JDO_LIST_OPTS_MARKER", &marker)])?;
            let list = |context| {
                Owned::new(
                    unsafe { (api.jdo_listDir)(context, dir.as_ptr(), false, options.0) },
                    api.jdo_freeListDirResult,
                )
            };
            let page = self.call(None, list)??;
            unsafe {
                let indexes = 0..(api.jdo_getListDirResultSize)(page.0).max(0) as usize;
                let statuses = indexes.map(|index| (api.jdo_getListDirFileStatus)(page.0, index));
                listed.extend(statuses.filter(|status| !status.is_null()).map(|status| self.describe(status)));
                if !(api.jdo_isListDirResultTruncated)(page.0) {
                    return Ok(listed);
                }
                let next = string((api.jdo_getListDirResultNextMarker)(page.0));
                ensure!(!next.is_empty() && next != marker, Unavailable, "JindoSDK cut the listing short");
                marker = next;
            }
        }
    }

    /// Makes the parents too.
    pub fn make_dir(&self, dir: &str) -> Result<()> {
        let dir = c_text(dir)?;
        self.call(None, |context| unsafe { (self.api.jdo_mkdir)(context, dir.as_ptr(), true, PERMISSIONS, null_mut()) })
            .map(drop)
    }

    /// HDFS may refuse a target that exists with no error but its answer.
    pub fn rename(&self, from: &str, to: &str) -> Result<()> {
        let (source, target) = (c_text(from)?, c_text(to)?);
        let rename = |context| unsafe { (self.api.jdo_rename)(context, source.as_ptr(), target.as_ptr(), null_mut()) };
        if self.call(None, rename)? { Ok(()) } else { self.status(to).and(Err(err!(Exists, "{to} exists"))) }
    }

    pub fn remove(&self, path: &str, recursive: bool) -> Result<()> {
        let path = c_text(path)?;
        self.call(None, |context| unsafe { (self.api.jdo_remove)(context, path.as_ptr(), recursive, null_mut()) })
            .map(drop)
    }

    pub fn open(self: &Arc<Self>, path: &str, flags: i32) -> Result<File> {
        let (api, path) = (self.api, c_text(path)?);
        let options = new_options(api, [("JDO_CREATE_OPTS_IS_CREATE_PARENT", "true")])?;
        let open = |context| {
            Owned::new(
                unsafe { (api.jdo_open)(context, path.as_ptr(), flags, PERMISSIONS, options.0) },
                api.jdo_freeIOContext,
            )
        };
        Ok(File { handle: self.call(None, open)??, closed: false, _options: options, session: self.clone() })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        unsafe { (self.api.jdo_destroyStore)(self.store.0) }
    }
}

pub struct File {
    handle: Owned,
    closed: bool,
    _options: Owned,
    session: Arc<Session>,
}

impl File {
    pub fn read(&mut self, start: u64, length: usize) -> Result<Vec<u8>> {
        let (mut bytes, mut done, pread) = (vec![0u8; length], 0, self.session.api.jdo_pread);
        while done < length {
            let (into, at) = (&mut bytes[done..], (start + done as u64) as i64);
            let read = |context| unsafe { pread(context, into.as_mut_ptr().cast(), into.len() as i64, at, null_mut()) };
            let count = self.session.call(Some(&self.handle), read)?;
            ensure!(count > 0, Corrupt, "it ends at byte {at}");
            done += count as usize;
        }
        Ok(bytes)
    }

    /// The SDK takes all of the bytes, or fails.
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let write = |context| unsafe {
            (self.session.api.jdo_write)(context, bytes.as_ptr().cast(), bytes.len() as i64, null_mut())
        };
        if bytes.is_empty() { Ok(()) } else { self.session.call(Some(&self.handle), write).map(drop) }
    }

    /// Makes what was written durable.
    pub fn close(&mut self) -> Result<()> {
        let close = |context| unsafe { (self.session.api.jdo_close)(context, null_mut()) };
        if std::mem::replace(&mut self.closed, true) {
            Ok(())
        } else {
            self.session.call(Some(&self.handle), close).map(drop)
        }
    }
}

impl Drop for File {
    fn drop(&mut self) {
        let _ = self.close();
    }
}
